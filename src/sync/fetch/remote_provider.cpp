#include "sync/fetch/remote_provider.h"

#include <algorithm>

#include "base/limits.h"
#include "sync/fetch/download.h"

namespace driftless {

namespace {

/// A blob's hash goes out in the request and comes back with the bytes.
constexpr std::uint64_t request_overhead = 80;

/// An outline has a hash for each group.
std::uint64_t cost_of(const Groups& groups, bool outline) {
  std::uint64_t count = 0;
  for (const GroupRange& run : groups) {
    count += run.end - run.begin;
  }
  return count * (outline ? Digest::size : limits::group_bytes);
}

}  // namespace

RemoteProvider::RemoteProvider(Peer& with, WantNumber refused, std::optional<ShortLink> before)
    : peer(with),
      want_sender(with, refused, before ? before->asked : 0),
      cuts_(before ? before->cuts : 0),
      start_(before ? std::move(before->blob) : std::nullopt) {}

bool RemoteProvider::in_slow_start() const {
  return cuts_ >= limits::slow_start_cuts &&
         peer.channel.traffic().received < limits::short_session_bytes;
}

std::optional<ShortLink> RemoteProvider::hand_over() {
  const bool owes = has_requests() || want_sender.awaits_answer();
  const bool early = peer.channel.traffic().received < limits::short_session_bytes;
  if (!(owes && early) && unfinished_blob.empty() && !start_) {
    return std::nullopt;
  }
  return ShortLink{cuts_ + 1, want_sender.reached(offers), std::move(start_)};
}

bool RemoteProvider::may_give_hints() const {
  return peer.terms.permitted == peer.space.rights().readable;
}

bool RemoteProvider::prefers_slices(const Hash& hash, std::uint64_t size) const {
  return gives_slices_ && !slicing_ && size > limits::group_bytes &&
         (in_slow_start() || (start_ && start_->hash == hash));
}

void RemoteProvider::request_in_slices(const Hash& hash, std::uint64_t size) {
  if (!start_ || start_->hash != hash || start_->size != size) {
    start_ = BlobStart{.hash = hash, .size = size};
  }
  request_whole(hash, size);
  slicing_ = true;
  wire::Frame frame;
  set_range(*frame.mutable_get_range(), hash, size,
            {group_count(start_->bytes.size()), group_count(size)});
  peer.channel.send(frame);
}

bool RemoteProvider::is_sending_in_slices(const Hash& hash) const {
  return slicing_ && start_ && start_->hash == hash;
}

std::optional<Bytes> RemoteProvider::add_slice(const wire::Slice& slice, Instant now) {
  BlobStart& start = start_.value();
  const GroupRange groups = groups_in(slice.range());
  // One that does not fit may belong to a request that was given up.
  if (slice.range().size() != start.size ||
      groups.begin * limits::group_bytes != start.bytes.size() ||
      start.bytes.size() + slice.data().size() !=
          std::min(start.size, groups.end * limits::group_bytes)) {
    return std::nullopt;
  }
  start.bytes += slice.data();
  delivered(slice.data().size(), now);
  if (start.bytes.size() < start.size) {
    return std::nullopt;
  }
  Bytes whole = std::move(start.bytes);
  end_whole(start.hash);
  start_.reset();
  return whole;
}

void RemoteProvider::forget(const Hash& hash) {
  offers.erase(hash);
  want_sender.forget(hash);
  if (start_ && start_->hash == hash && !slicing_) {
    start_.reset();
  }
}

void RemoteProvider::slices_refused() {
  end_whole(start_.value().hash);
  start_.reset();
  gives_slices_ = false;
}

void RemoteProvider::request_whole(const Hash& hash, std::uint64_t size) {
  whole_bytes_ += wholes_.emplace(hash, size).second ? size : 0;
}

void RemoteProvider::request_range(const Hash& hash, std::uint64_t size, GroupRange groups,
                                   Form form) {
  const bool outline = form != Form::bytes;
  ranges_[{hash, outline}].add(groups);
  range_bytes_ += cost_of({groups}, outline);
  wire::Frame frame;
  set_range(*frame.mutable_get_range(), hash, size, groups);
  frame.mutable_get_range()->set_outline(outline);
  frame.mutable_get_range()->set_hints(form == Form::hints);
  frame.mutable_get_range()->set_omit_zeros(form == Form::bytes);
  peer.channel.send(frame);
}

void RemoteProvider::end_whole(const Hash& hash) {
  slicing_ = slicing_ && !is_sending_in_slices(hash);
  if (const auto request = wholes_.extract(hash)) {
    whole_bytes_ -= request.mapped();
  }
}

void RemoteProvider::end_range(const Hash& hash, GroupRange groups, bool outline) {
  const auto request = ranges_.find({hash, outline});
  if (request == ranges_.end()) {
    return;
  }
  range_bytes_ -= cost_of(Groups{groups} & request->second, outline);
  request->second.remove(groups);
  if (request->second.empty()) {
    ranges_.erase(request);
  }
}

void RemoteProvider::end_all(const Hash& hash) {
  end_whole(hash);
  end_range(hash, {0, UINT64_MAX}, false);
  end_range(hash, {0, UINT64_MAX}, true);
}

bool RemoteProvider::is_sending(const Hash& hash) const {
  return wholes_.contains(hash) || ranges_.contains({hash, false}) ||
         ranges_.contains({hash, true});
}

const Groups& RemoteProvider::requested(const Hash& hash, bool outline) const {
  static const Groups none;
  const auto request = ranges_.find({hash, outline});
  return request == ranges_.end() ? none : request->second;
}

bool RemoteProvider::has_requests() const {
  return !wholes_.empty() || !ranges_.empty() || walking;
}

std::uint64_t RemoteProvider::window(std::uint64_t ceiling) const {
  if (in_slow_start()) {
    return std::max(limits::group_bytes, peer.channel.traffic().received / 2);
  }
  return std::max(limits::window_first_bytes,
                  std::min(std::max(this_second_, last_second_), ceiling));
}

std::uint64_t RemoteProvider::owed_bytes() const {
  return whole_bytes_ + (wholes_.size() * request_overhead) + range_bytes_;
}

bool RemoteProvider::can_request_whole(std::uint64_t window, std::uint64_t bytes) const {
  if (in_slow_start()) {
    // Only one blob at a time can come in slices.
    return !has_requests() || (!slicing_ && owed_bytes() + bytes <= window);
  }
  return whole_bytes_ < window && wholes_.size() < limits::offers;
}

bool RemoteProvider::can_request_range(std::uint64_t window, std::uint64_t bytes) const {
  return (in_slow_start() ? owed_bytes() : range_bytes_) + bytes <= window;
}

void RemoteProvider::delivered(std::uint64_t bytes, Instant now) {
  if (now - second_began_ >= std::chrono::seconds(1)) {
    last_second_ = std::exchange(this_second_, 0);
    second_began_ = now;
  }
  this_second_ += bytes;
  // An answer does not count as progress while the peer owes content.
  if (bytes > 0 || !has_requests()) {
    owing_since_ = never;
    silent_ = false;
  }
}

bool RemoteProvider::check_progress(Instant now) {
  if (!has_requests() && !want_sender.awaits_answer()) {
    owing_since_ = never;
    silent_ = false;
    return false;
  }
  owing_since_ = std::min(owing_since_, now);
  if (silent_) {
    peer.channel.outbox().wake_at(owing_since_ + limits::provider_timeout);
    return false;
  }
  silent_ = peer.channel.outbox().is_due(owing_since_ + limits::silent_after, now);
  return silent_;
}

bool RemoteProvider::timed_out(Instant now) const {
  return silent_ && now >= owing_since_ + limits::provider_timeout;
}

}  // namespace driftless

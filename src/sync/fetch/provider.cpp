#include "sync/fetch/provider.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"
#include "sync/session/packed.h"

namespace driftless {
namespace {

/// A blob takes at least this much of a frame besides its bytes.
constexpr std::size_t blob_overhead = 48;

/// A slice is one group at first, so that a connection that is cut early still carries a whole one.
std::uint64_t slice_groups(std::size_t frame_budget) {
  return frame_budget < limits::frame_budget_bytes
             ? std::bit_floor(frame_budget / limits::group_bytes)
             : limits::slice_groups;
}

}  // namespace

void Provider::receive(const wire::Ask& message) {
  expect(asks_.size() < limits::queued_asks, "it asks faster than it reads");
  asks_.push_back(message);
}

void Provider::receive(const wire::Get& message) {
  for (const Hash& hash : unpack_hashes(message.hashes())) {
    gets_.push_back(hash);
  }
  expect(gets_.size() <= 2 * limits::offers, "it requests too many blobs at once");
}

void Provider::receive(const wire::Walk& message) {
  expect(!walk_, "it starts two walks at once");
  Walk& walk = walk_.emplace(Walk());
  walk.budget = std::min<std::uint64_t>(message.budget(), limits::walk_blocks);
  walk.codecs = static_cast<CodecSet>(message.codecs());
  for (const Hash& stop : unpack_hashes(message.stops())) {
    walk.visited.insert(stop);
  }
  for (const Cid& root : decode_targets(message.roots())) {
    walk.visited.insert(root.hash);
    walk.queue.push_back(root);
  }
  walk.roots = walk.queue.size();
  expect(walk.roots <= limits::ask_page, "a walk has too many roots");
}

void Provider::receive(const wire::GetRange& message) {
  expect(ranges_.size() < limits::offers, "it requests too many ranges at once");
  ranges_.emplace(message.size(),
                  Request{Hash::from_bytes(message.hash()), groups_in(message), message.outline()});
}

void Provider::poll() {
  // What a prefix leads to is known only once links have been counted.
  const bool can_check = peer_.whole || !peer_.space.has_urgent_work();
  for (; can_check && !asks_.empty() && peer_.channel.has_room(); asks_.pop_front()) {
    answer(asks_.front());
  }
  while ((sending_ || walk_ || !gets_.empty()) && peer_.channel.has_room_for_blobs()) {
    send_blobs();
  }
  while (!ranges_.empty() && peer_.channel.has_room_for_slices()) {
    send_slice();
  }
  if (ranges_.empty()) {
    being_cut_.reset();
  }
}

bool Provider::idle() const {
  return asks_.empty() && gets_.empty() && !walk_ && !sending_ && ranges_.empty();
}

void Provider::answer(const wire::Ask& ask) {
  wire::Frame frame;
  wire::Answer& answer = *frame.mutable_answer();
  answer.set_vouch(ask.vouch());
  for (const Hash& hash : unpack_hashes(ask.hashes())) {
    const bool known = peer_.may_know(hash);
    const ContentRow row = known ? peer_.space.content().find(hash) : ContentRow();
    // The user may change a lent file, so another node must not evict its copy because of one.
    const bool yes = peer_.space.serve_or_drop(hash, row) &&
                     (!ask.vouch() || (row.selected() && !peer_.space.has_work() &&
                                       row.location->kind != Location::Kind::lent));
    answer.add_sizes(yes ? row.size + 1 : 0);
    peer_.was_refused |= !yes;
    if (const auto download = downloads_.find(hash); known && download != downloads_.end()) {
      wire::Frame partial;
      *partial.mutable_have() = download->second.have();
      peer_.channel.send(partial);
    }
  }
  if (ask.vouch()) {
    peer_.space.store().sync();
  }
  peer_.channel.send(frame);
}

void Provider::send_blobs() {
  wire::Frame frame;
  wire::Blobs& message = *frame.mutable_blobs();
  const std::size_t budget = peer_.channel.frame_budget();
  for (std::size_t used = 0; used < budget && !message.walk_ended(); used += blob_overhead) {
    if (!sending_ && !walk_ && gets_.empty()) {
      break;
    }
    if (!sending_) {
      take_next(message);
    }
    if (sending_) {
      auto& [hash, bytes] = *sending_;
      wire::Blob& blob = *message.add_blobs();
      blob.set_hash(hash.encoded());
      blob.set_continued(bytes.size() > limits::small_blob_bytes);
      if (blob.continued()) {
        blob.set_data(bytes.substr(0, limits::small_blob_bytes));
        bytes.erase(0, limits::small_blob_bytes);
      } else {
        blob.set_data(std::move(bytes));
        sending_.reset();
      }
      used += blob.data().size();
    }
  }
  peer_.channel.send(frame);
}

void Provider::take_next(wire::Blobs& message) {
  if (gets_.empty()) {
    step_walk(message);
    return;
  }
  if (const Hash hash = gets_.front(); !peer_.may_know(hash) || !load(hash)) {
    *message.mutable_lacking() += hash.encoded();
  }
  gets_.pop_front();
}

void Provider::step_walk(wire::Blobs& message) {
  Walk& walk = *walk_;
  const bool is_root = walk.roots > 0;
  if (!is_root && (walk.queue.empty() || walk.budget == 0 || walk.bytes >= limits::walk_bytes)) {
    end_walk(message);
    return;
  }
  const Cid block = walk.queue.front();
  walk.queue.pop_front();
  --(is_root ? walk.roots : walk.budget);
  // What a root links to, the peer could read for itself.
  if ((is_root && !peer_.may_know(block.hash)) || !load(block.hash)) {
    *message.mutable_lacking() += is_root ? block.hash.encoded() : "";
    return;
  }
  walk.bytes += sending_->second.size();
  for (const Cid& target : peer_.space.content().targets(block)) {
    if (has_links(target.codec) && (walk.codecs & codec_bit(target.codec)) != 0 &&
        walk.visited.size() < 2 * limits::walk_blocks && walk.visited.insert(target.hash).second) {
      walk.queue.push_back(target);
    }
  }
}

void Provider::end_walk(wire::Blobs& message) {
  walk_->queue.resize(std::min(walk_->queue.size(), limits::ask_page));
  for (const Cid& block : walk_->queue) {
    if (const ContentRow row = peer_.space.content().find(block.hash); row.held()) {
      pack_holding(*message.mutable_frontier(), block.hash, row.size);
    }
  }
  message.set_walk_ended(true);
  walk_.reset();
}

bool Provider::load(const Hash& hash) {
  const auto blob = peer_.space.content().open(hash);
  if (blob && !is_large(hash, blob->location.size)) {
    if (auto bytes = read_whole(peer_.space, *blob)) {
      sending_.emplace(hash, std::move(*bytes));
    }
  }
  return sending_.has_value();
}

void Provider::send_slice() {
  const auto first = ranges_.begin();
  const std::uint64_t size = first->first;
  const Request request = first->second;
  const std::uint64_t most =
      request.outline ? limits::outline_groups : slice_groups(peer_.channel.frame_budget());
  const std::uint64_t begin = request.groups.begin;
  const GroupRange groups{begin, std::min(request.groups.end, begin - begin % most + most)};

  wire::Frame frame;
  if (auto slice = cut(request, size, groups)) {
    wire::Slice& message = *frame.mutable_slice();
    set_range(*message.mutable_range(), request.hash, size, groups);
    message.mutable_range()->set_outline(request.outline);
    message.set_proof(std::move(slice->proof));
    message.set_data(std::move(slice->data));
    first->second.groups.begin = groups.end;
    if (first->second.groups.empty()) {
      ranges_.erase(first);
    }
  } else {
    frame.mutable_blobs()->set_lacking(request.hash.encoded());
    std::erase_if(ranges_, [&](const auto& each) { return each.second.hash == request.hash; });
  }
  peer_.channel.send(frame);
}

std::optional<Slice> Provider::cut(const Request& request, std::uint64_t size, GroupRange groups) {
  if (!peer_.may_know(request.hash)) {
    return std::nullopt;
  }
  if (!is_large(request.hash, size)) {
    return request.outline ? std::nullopt : cut_whole(request.hash, size, groups);
  }
  std::optional<Slice> slice;
  const auto download = downloads_.find(request.hash);
  if (const auto blob = peer_.space.content().open(request.hash);
      blob && blob->location.size == size) {
    BlobStore& blobs = peer_.space.store().blobs();
    try_reading(peer_.space, *blob, [&] {
      slice = request.outline ? blobs.outline(*blob, groups) : blobs.slice(*blob, groups);
    });
  } else if (download != downloads_.end() && download->second.size() == size && !request.outline) {
    slice = download->second.slice(groups);
  }
  return slice;
}

std::optional<Slice> Provider::cut_whole(const Hash& hash, std::uint64_t size, GroupRange groups) {
  if (!being_cut_ || being_cut_->first != hash) {
    const auto blob = peer_.space.content().open(hash);
    auto bytes =
        blob && blob->location.size == size ? read_whole(peer_.space, *blob) : std::nullopt;
    if (!bytes) {
      return std::nullopt;
    }
    being_cut_.emplace(hash, std::move(*bytes));
  }
  const Bytes& bytes = being_cut_->second;
  if (bytes.size() != size) {
    return std::nullopt;
  }
  return Slice{.groups = groups,
               .data = bytes.substr(groups.begin * limits::group_bytes,
                                    (groups.end - groups.begin) * limits::group_bytes)};
}

}  // namespace driftless

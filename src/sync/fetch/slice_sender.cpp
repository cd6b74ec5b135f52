#include "sync/fetch/slice_sender.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"
#include "blobs/delta/chunks.h"
#include "driftless/error.h"
#include "store/store.h"
#include "sync/fetch/zero_groups.h"

namespace driftless {
namespace {

/// A job reads this many slices, so that passing it between threads costs little.
constexpr std::uint64_t slices_per_job = 4;
/// No job starts while this much is being read or waits to be sent. It is two jobs' worth.
constexpr std::uint64_t read_ahead_bytes =
    2 * slices_per_job * limits::slice_groups * limits::group_bytes;

/// A slice is one group at first, so that a connection that is cut early still carries a whole one.
std::uint64_t slice_groups(std::size_t frame_budget) {
  return frame_budget < limits::frame_budget_bytes
             ? std::bit_floor(frame_budget / limits::group_bytes)
             : limits::slice_groups;
}

/// Returns where `count` slices of `step` groups end. Slices in line with the tree have the
/// shortest proofs.
std::uint64_t end_of_slices(GroupRange groups, std::uint64_t step, std::uint64_t count) {
  return std::min(groups.end, groups.begin - (groups.begin % step) + (count * step));
}

}  // namespace

void SliceSender::receive(const wire::GetRange& message) {
  expect(requests_.size() < limits::offers, "it requests too many ranges at once");
  requests_.emplace(message.size(),
                    Request{Hash::from_bytes(message.hash()), message.size(), groups_in(message),
                            message.outline(), message.outline() && message.hints(),
                            !message.outline() && message.omit_zeros()});
}

void SliceSender::poll() {
  while (peer_.channel.has_room_for_slices() && send_next()) {
  }
  while (peer_.channel.has_room_for_slices() && !requests_.empty() &&
         read_bytes_ < read_ahead_bytes) {
    start_reading();
  }
}

void SliceSender::start_reading() {
  Request& first = requests_.begin()->second;
  const std::uint64_t step = first.hints     ? hint_groups
                             : first.outline ? limits::outline_groups
                                             : slice_groups(peer_.channel.frame_budget());
  Read read{.request = first, .bytes = first.size};
  GroupRange& groups = read.request.groups;
  if (is_large(first.hash, first.size)) {
    groups.end = end_of_slices(groups, step, first.outline ? 1 : slices_per_job);
    read.bytes = first.outline && !first.hints ? limits::frame_budget_bytes
                                               : (groups.end - groups.begin) * limits::group_bytes;
  }
  read.bytes = std::max(read.bytes, limits::group_bytes);
  Cutter cutter = find_cutter(read);
  if (!cutter) {
    refuse(first.hash);
    return;
  }
  if (first.groups.begin = groups.end; first.groups.empty()) {
    requests_.erase(requests_.begin());
  }
  read.job = peer_.channel.outbox().start_job([cut = std::move(cutter), groups, step] {
    std::vector<Slice> slices;
    for (GroupRange left = groups; !left.empty(); left.begin = slices.back().groups.end) {
      slices.push_back(cut({left.begin, end_of_slices(left, step, 1)}));
    }
    return slices;
  });
  read_bytes_ += read.bytes;
  reads_.push_back(std::move(read));
}

SliceSender::Cutter SliceSender::find_cutter(Read& read) {
  const Request& request = read.request;
  const bool large = is_large(request.hash, request.size);
  if (!peer_.may_know(request.hash) || (request.outline && !large)) {
    return nullptr;
  }
  const auto held = peer_.space.content().open(request.hash);
  if (!held || held->location.size != request.size) {
    const auto download = downloads_.find(request.hash);
    if (download == downloads_.end() || download->second.size() != request.size ||
        request.outline) {
      return nullptr;
    }
    return [partial = download->second.partial()](GroupRange part) { return partial->slice(part); };
  }
  read.blob = StoredBlob{held->hash, held->location};
  BlobStore& blobs = peer_.space.store().blobs();
  if (request.hints) {
    return [&blobs, blob = *held](GroupRange part) {
      const Bytes bytes = blobs.read(blob, part.begin * limits::group_bytes,
                                     (part.end - part.begin) * limits::group_bytes);
      return Slice{.groups = part, .data = hints_for(bytes)};
    };
  }
  if (large) {
    return [&blobs, blob = *held, outline = request.outline](GroupRange part) {
      return outline ? blobs.outline(blob, part) : blobs.slice(blob, part);
    };
  }
  // A blob that usually travels whole is read once, and its parts have no proofs.
  return [&blobs, blob = *held, bytes = Bytes()](GroupRange part) mutable {
    if (bytes.empty()) {
      bytes = blobs.read(blob, 0, blob.location.size);
    }
    return Slice{.groups = part,
                 .data = bytes.substr(part.begin * limits::group_bytes,
                                      (part.end - part.begin) * limits::group_bytes)};
  };
}

bool SliceSender::send_next() {
  if (reads_.empty() || (reads_.front().job.valid() && !reads_.front().job.ready())) {
    return false;
  }
  Read& read = reads_.front();
  if (read.job.ready() && !take_slices(read)) {
    refuse(read.request.hash);
    return true;
  }
  Slice& slice = read.slices.at(read.sent++);
  wire::Frame frame;
  wire::Slice& message = *frame.mutable_slice();
  set_range(*message.mutable_range(), read.request.hash, read.request.size, slice.groups);
  message.mutable_range()->set_outline(read.request.outline);
  message.mutable_range()->set_hints(read.request.hints);
  message.set_proof(std::move(slice.proof));
  message.set_data(std::move(slice.data));
  if (read.request.omit_zeros) {
    omit_zero_groups(message);
  }
  if (read.sent == read.slices.size()) {
    read_bytes_ -= read.bytes;
    reads_.pop_front();
  }
  peer_.channel.send(frame);
  return true;
}

bool SliceSender::take_slices(Read& read) {
  const auto take = [&] { read.slices = read.job.take(); };
  if (read.blob) {
    return try_reading(peer_.space, *read.blob, take);
  }
  try {
    take();
    return true;
  } catch (const Error& error) {
    const auto download = downloads_.find(read.request.hash);
    if (download != downloads_.end() && error.code() == ErrorCode::corrupt) {
      download->second.forget(read.request.groups);
    }
    return false;
  }
}

void SliceSender::refuse(Hash hash) {
  std::erase_if(requests_, [&](const auto& each) { return each.second.hash == hash; });
  reads_.remove_if([&](const Read& read) {
    const bool refused = read.request.hash == hash;
    read_bytes_ -= refused ? read.bytes : 0;
    return refused;
  });
  wire::Frame frame;
  frame.mutable_blobs()->set_lacking(hash.encoded());
  peer_.channel.send(frame);
}

}  // namespace driftless

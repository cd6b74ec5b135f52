#include "sync/fetch/blob_sender.h"

#include <algorithm>

#include "base/limits.h"
#include "store/store.h"
#include "sync/session/packed.h"

namespace driftless {
namespace {

/// A blob takes at least this much of a frame besides its bytes.
constexpr std::size_t blob_overhead = 48;
/// A job reads blobs for this many frames, so that passing it between threads costs little.
constexpr std::size_t blob_frames_per_job = 4;
/// One job reads while the last one's blobs are sent.
constexpr std::size_t blob_reading_jobs = 2;

}  // namespace

void BlobSender::receive(const wire::Get& message) {
  for (const Hash& hash : unpack_hashes(message.hashes())) {
    gets_.push_back(hash);
  }
  expect(gets_.size() <= 2 * limits::offers, "it requests too many blobs at once");
}

void BlobSender::receive(const wire::Walk& message) {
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

void BlobSender::poll() {
  while (peer_.channel.has_room_for_blobs() && has_ready()) {
    send_frame();
  }
  while (peer_.channel.has_room_for_blobs() && has_unread() &&
         reading_.size() < blob_reading_jobs) {
    start_reading();
  }
}

void BlobSender::start_reading() {
  std::vector<Reply> replies;
  const std::uint64_t budget = blob_frames_per_job * peer_.channel.frame_budget();
  for (std::uint64_t used = 0;
       used < budget && replies.size() < limits::ask_page && has_unread();) {
    const Reply& reply = replies.emplace_back(gets_.empty() ? step_walk() : next_get());
    used += blob_overhead + (reply.blob ? reply.blob->location.size : 0);
  }
  BlobStore& blobs = peer_.space.store().blobs();
  reading_.push_back(
      peer_.channel.outbox().start_job([&blobs, read = std::move(replies)]() mutable {
        for (Reply& reply : read) {
          if (!reply.blob) {
            continue;
          }
          try {
            reply.bytes = blobs.read(*reply.blob, 0, reply.blob->location.size);
          } catch (...) {
            reply.error = std::current_exception();
          }
          reply.blob->pin.reset();
        }
        return std::move(read);
      }));
}

BlobSender::Reply BlobSender::next_get() {
  const Hash hash = gets_.front();
  gets_.pop_front();
  return {
      .hash = hash, .requested = true, .blob = peer_.may_know(hash) ? open(hash) : std::nullopt};
}

BlobSender::Reply BlobSender::step_walk() {
  Walk& walk = *walk_;
  const bool is_root = walk.roots > 0;
  if (!is_root && (walk.queue.empty() || walk.budget == 0 || walk.bytes >= limits::walk_bytes)) {
    return end_walk();
  }
  const Cid block = walk.queue.front();
  walk.queue.pop_front();
  --(is_root ? walk.roots : walk.budget);
  // What a root links to, the peer could read for itself.
  Reply reply{.hash = block.hash,
              .requested = is_root,
              .blob = !is_root || peer_.may_know(block.hash) ? open(block.hash) : std::nullopt};
  if (!reply.blob) {
    return reply;
  }
  walk.bytes += reply.blob->location.size;
  for (const Cid& target : peer_.space.content().targets(block)) {
    if (has_links(target.codec) && (walk.codecs & codec_bit(target.codec)) != 0 &&
        walk.visited.size() < 2 * limits::walk_blocks && walk.visited.insert(target.hash).second) {
      walk.queue.push_back(target);
    }
  }
  return reply;
}

BlobSender::Reply BlobSender::end_walk() {
  Bytes frontier;
  walk_->queue.resize(std::min(walk_->queue.size(), limits::ask_page));
  for (const Cid& block : walk_->queue) {
    if (const ContentRow row = peer_.space.content().find(block.hash); row.held()) {
      pack_holding(frontier, block.hash, row.size);
    }
  }
  walk_.reset();
  return {.frontier = std::move(frontier)};
}

std::optional<StoredBlob> BlobSender::open(const Hash& hash) const {
  auto blob = peer_.space.content().open(hash);
  return blob && !is_large(hash, blob->location.size) ? std::move(blob) : std::nullopt;
}

bool BlobSender::has_ready() {
  if (ready_.empty() && !reading_.empty() && reading_.front().ready()) {
    std::ranges::move(reading_.front().take(), std::back_inserter(ready_));
    reading_.pop_front();
  }
  return !ready_.empty();
}

void BlobSender::send_frame() {
  wire::Frame frame;
  wire::Blobs& message = *frame.mutable_blobs();
  const std::size_t budget = peer_.channel.frame_budget();
  for (std::size_t used = 0; used < budget && !message.walk_ended() && has_ready();) {
    used += blob_overhead + add_piece(message);
  }
  peer_.channel.send(frame);
}

std::size_t BlobSender::add_piece(wire::Blobs& message) {
  Reply& reply = ready_.front();
  std::size_t added = 0;
  if (reply.blob && reply.error) {
    try_reading(peer_.space, *reply.blob, [&] { std::rethrow_exception(reply.error); });
    reply.blob.reset();
  }
  if (reply.frontier) {
    message.set_frontier(std::move(*reply.frontier));
    message.set_walk_ended(true);
  } else if (reply.blob) {
    wire::Blob& blob = *message.add_blobs();
    blob.set_hash(reply.hash.encoded());
    if (reply.bytes.size() > limits::small_blob_bytes) {
      blob.set_continued(true);
      blob.set_data(reply.bytes.substr(0, limits::small_blob_bytes));
      reply.bytes.erase(0, limits::small_blob_bytes);
      return limits::small_blob_bytes;
    }
    added = reply.bytes.size();
    blob.set_data(std::move(reply.bytes));
  } else if (reply.requested) {
    *message.mutable_lacking() += reply.hash.encoded();
  }
  ready_.pop_front();
  return added;
}

}  // namespace driftless

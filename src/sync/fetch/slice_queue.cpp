#include "sync/fetch/slice_queue.h"

#include <algorithm>

namespace driftless {
namespace {

/// A job takes writes for this many groups, 4 MiB, so that progress shows every few milliseconds.
constexpr std::uint64_t groups_per_job = 256;

}  // namespace

void SliceQueue::add(const Download& download, ConnectionId sender, Download::Write write) {
  Blob& blob = blobs_[download.hash()];
  blob.partial = download.partial();
  blob.size = download.size();
  blob.pending.add(write.groups);
  bytes_ += write.bytes;
  blob.waiting.push_back({sender, std::move(write)});
}

void SliceQueue::start() {
  for (auto& [hash, blob] : blobs_) {
    if (!blob.job.valid()) {
      start(hash, blob);
    }
  }
}

void SliceQueue::start(const Hash& hash, Blob& blob) {
  std::list<Waiting> taken;
  for (std::uint64_t groups = 0; groups < groups_per_job && !blob.waiting.empty();) {
    taken.splice(taken.end(), blob.waiting, blob.waiting.begin());
    const Download::Write& write = taken.back().write;
    groups += write.groups.end - write.groups.begin;
    blob.job_groups.add(write.groups);
    blob.job_bytes += write.bytes;
  }
  blob.job = outbox_.start_job(
      [stored = Stored{hash, blob.partial, blob.size}, writes = std::move(taken)]() mutable {
        for (; !writes.empty(); writes.pop_front()) {
          const auto& [sender, write] = writes.front();
          try {
            write.apply(*stored.partial);
            stored.finished.add(write.groups);
          } catch (...) {
            stored.failures.push_back({sender, std::current_exception()});
          }
        }
        stored.groups = stored.partial->groups();
        return std::move(stored);
      });
}

std::optional<SliceQueue::Stored> SliceQueue::take() {
  const auto found =
      std::ranges::find_if(blobs_, [](const auto& each) { return each.second.job.ready(); });
  if (found == blobs_.end()) {
    return std::nullopt;
  }
  Blob& blob = found->second;
  Future<Stored> job = std::move(blob.job);
  bytes_ -= std::exchange(blob.job_bytes, 0);
  blob.pending = std::move(blob.pending) - std::exchange(blob.job_groups, {});
  if (blob.waiting.empty()) {
    blobs_.erase(found);
  }
  return job.take();
}

Groups SliceQueue::pending(const Hash& hash) const {
  const auto found = blobs_.find(hash);
  return found == blobs_.end() ? Groups() : found->second.pending;
}

}  // namespace driftless

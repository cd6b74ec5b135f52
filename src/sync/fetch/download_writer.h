#pragma once

#include "sync/fetch/blob_queue.h"
#include "sync/fetch/offer_table.h"
#include "sync/fetch/slice_queue.h"

namespace driftless {

/// Stores the content that the fetcher receives, within the quota and the disk's reserve. Jobs
/// verify and write it, and it is held at the first `flush` after they have ended.
class DownloadWriter {
 public:
  DownloadWriter(Space& space, Outbox& outbox, OfferTable& table)
      : space_(space),
        outbox_(outbox),
        table_(table),
        blobs_(space.store().blobs(), outbox),
        slices_(outbox) {}
  DownloadWriter(const DownloadWriter&) = delete;
  DownloadWriter& operator=(const DownloadWriter&) = delete;
  ~DownloadWriter() { outbox_.unstored_bytes() -= counted_bytes_; }

  /// Lets waiting blobs go on if there is room. Returns false if no more content should be
  /// requested now, because the disk is full or is behind.
  bool poll(Instant now);
  /// Returns false if there is too little room. The blob then waits until there is more.
  bool reserve_room(const Hash& hash, std::uint64_t bytes);
  /// Returns null if the blob cannot be downloaded at this size now, or is complete already.
  Download* open_download(const Hash& hash, std::uint64_t size, Instant now);
  /// These two take content that has not been verified. A sender of wrong bytes is penalized.
  void add(BlobQueue::Arrival arrival) { blobs_.add(std::move(arrival)); }
  void add(const Download& download, ConnectionId sender, Download::Write write) {
    slices_.add(download, sender, std::move(write));
  }
  /// Takes the results of the jobs that have ended, and holds the blobs that are durable.
  void flush(Instant now);
  void start_jobs();

  [[nodiscard]] const BlobQueue& blobs() const { return blobs_; }
  [[nodiscard]] const SliceQueue& slices() const { return slices_; }
  [[nodiscard]] bool is_storing() const;
  [[nodiscard]] std::uint64_t verified_bytes() const { return verified_bytes_; }
  [[nodiscard]] bool write_failed() const { return write_failed_; }
  /// If blobs are waiting for room, returns at most the least room that would let one go on.
  [[nodiscard]] std::optional<std::uint64_t> room_needed() const;

 private:
  /// Runs a write of content. If the disk is full, it pauses downloads and returns false.
  bool try_storing(const std::function<void()>& write, Instant now);
  std::optional<Download> open_partial(const Hash& hash, std::uint64_t size, Instant now);
  void reopen_later(const Hash& hash, Instant now);
  void take(SliceQueue::Stored stored, Instant now);
  void take(std::vector<BlobQueue::Arrival> arrivals, Instant now);
  void penalize(ConnectionId sender, const Hash& hash, Instant now);
  [[nodiscard]] std::uint64_t free_room() const;

  Space& space_;
  Outbox& outbox_;
  OfferTable& table_;
  BlobQueue blobs_;
  SliceQueue slices_;
  std::uint64_t counted_bytes_ = 0;  ///< This space's part of the outbox's `unstored_bytes`.
  std::uint64_t verified_bytes_ = 0;
  std::set<Hash> to_reopen_;  ///< Their partial blobs were still in use.
  Instant reopen_at_ = never;
  std::optional<std::uint64_t> room_;  ///< It is looked up at most once in each poll.
  std::uint64_t least_needed_ = 0;
  bool write_failed_ = false;  ///< The disk was full, although it had reported room.
  Instant paused_until_;
};

}  // namespace driftless

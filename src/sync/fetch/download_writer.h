#pragma once

#include "sync/fetch/offer_table.h"

namespace driftless {

/// Stores the content that the fetcher receives, within the quota and the disk's reserve.
class DownloadWriter {
 public:
  DownloadWriter(Space& space, Outbox& outbox, OfferTable& table)
      : space_(space), outbox_(outbox), table_(table) {}

  /// Lets waiting blobs go on if there is room. Returns false during a pause for a full disk.
  bool poll(Instant now);
  /// Returns false if there is too little room. The blob then waits until there is more.
  bool reserve_room(const Hash& hash, std::uint64_t bytes);
  /// Returns null if the blob cannot be downloaded at this size now, or is complete already.
  Download* open_download(const Hash& hash, std::uint64_t size, Instant now);
  /// Runs a write of content. If the disk is full, it pauses downloads and returns false.
  bool try_storing(const std::function<void()>& write, Instant now);
  /// `put` stores a whole blob, and `finish` a complete download. Both are held after `flush`.
  bool put(const Hash& hash, ByteView bytes, Instant now);
  void finish(const Hash& hash, Instant now);
  void flush(Instant now);

  [[nodiscard]] bool has_unflushed() const { return !arrived_.empty(); }
  [[nodiscard]] bool write_failed() const { return write_failed_; }
  /// If blobs are waiting for room, returns at most the least room that would let one go on.
  [[nodiscard]] std::optional<std::uint64_t> room_needed() const;

 private:
  [[nodiscard]] std::uint64_t free_room() const;

  Space& space_;
  Outbox& outbox_;
  OfferTable& table_;
  std::vector<StoredBlob> arrived_;
  std::optional<std::uint64_t> room_;  ///< It is looked up at most once in each poll.
  std::uint64_t least_needed_ = 0;
  bool write_failed_ = false;  ///< The disk was full, although it had reported room.
  Instant paused_until_;
};

}  // namespace driftless

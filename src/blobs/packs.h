#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "blobs/blob_files.h"

namespace driftless {

/// Appends blobs to the open pack, and seals it when it is full. A pack has no index and no
/// framing, so whatever a crash left at its end is only unused space. Any thread may call it.
class Packs {
 public:
  /// Continues the pack that was open before.
  explicit Packs(std::shared_ptr<BlobFiles> files);

  /// A large blob's `tree` follows its bytes.
  StoredBlob append(const Hash& hash, ByteView bytes, ByteView tree = {});
  /// Appends go on meanwhile, and calls that overlap share a sync.
  void flush();
  /// Seals `file` durably, if it is the open pack.
  void close(FileId file);
  /// It never waits for the disk.
  [[nodiscard]] bool is_open(FileId file) const { return open_id_ == file; }

 private:
  struct OpenPack {
    FileId id = 0;
    std::shared_ptr<File> file;
    std::uint64_t size = 0;
    // `sync_mutex_` guards these.
    std::uint64_t synced_size = 0;
    bool name_synced = false;
    bool sync_failed = false;
  };

  OpenPack& pack_to_fill();
  void set_open(std::shared_ptr<OpenPack> pack);
  void seal_if_full();
  static void sync(OpenPack& pack, std::uint64_t size);
  /// It needs both mutexes.
  void seal();

  std::shared_ptr<BlobFiles> files_;
  std::mutex sync_mutex_;  ///< It is held during a sync, and is taken before the other.
  std::mutex mutex_;
  std::shared_ptr<OpenPack> open_;
  std::atomic<FileId> open_id_ = 0;  ///< No file has the number zero.
  bool appended_ = false;            ///< Since the last flush.
};

}  // namespace driftless

#pragma once

#include <memory>
#include <mutex>
#include <optional>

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
  void flush();
  /// Seals `file` durably, if it is the open pack.
  void close(FileId file);
  bool is_open(FileId file);

 private:
  struct OpenPack {
    FileId id = 0;
    std::shared_ptr<File> file;
    std::uint64_t size = 0;
    std::uint64_t synced_size = 0;
    bool name_synced = false;
    bool sync_failed = false;
  };

  OpenPack& pack_to_fill();
  static void sync(OpenPack& pack);
  void seal();

  std::shared_ptr<BlobFiles> files_;
  std::mutex mutex_;
  std::optional<OpenPack> open_;
  bool appended_ = false;  ///< Since the last flush.
};

}  // namespace driftless

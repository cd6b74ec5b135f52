#pragma once

#include <cstdint>

#include "blobs/blob_store.h"
#include "store/tables.h"

namespace driftless {

struct FileUse {
  std::uint64_t live = 0;  ///< Bytes of the blobs that rows name.
  std::uint64_t total = 0;

  [[nodiscard]] Bytes encode() const { return Encoder().varint(live).varint(total).take(); }
  static FileUse decode(ByteView bytes) {
    Decoder in(bytes, "file row");
    return {in.varint(), in.varint()};
  }
};

/// Says what the collector is to do about the bytes in a file that no row names.
enum class Cleanup : std::uint8_t { compact, remove, remove_bytes };

/// Accounts for the blob files, which all spaces share. Nothing is deleted here: a file may go only
/// once the rows that stopped naming it are durable, so that is left to the collector.
class FileAccounts {
 public:
  explicit FileAccounts(NodeTables& tables) : tables_(tables) {}

  static Bytes packed_key(const Hash& hash, const Location& location);

  /// Records that a content row of `space` now names `location`.
  void name(SpaceNumber space, const Hash& hash, const Location& location);
  /// Records that no content row names `location` any longer.
  void release(const Hash& hash, const Location& location);
  void mark(FileId file, Cleanup cleanup);

  /// Whether a large file has been marked since this was last asked.
  bool take_removable() { return std::exchange(has_removable_, false); }

 private:
  [[nodiscard]] FileUse use_of(FileId file) const;

  NodeTables& tables_;
  bool has_removable_ = true;
};

}  // namespace driftless

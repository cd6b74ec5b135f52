#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/files/file_stat.h"
#include "sim/simulator/catalog.h"

namespace driftless::sim {

/// A file's bytes or a symlink's target, with their hash.
using Data = std::shared_ptr<const Blob>;

inline Data data_of(Bytes bytes) {
  const Cid cid = Cid::plain(blake3(bytes));
  return std::make_shared<const Blob>(Blob{cid, std::move(bytes)});
}

/// A file, a symlink or a directory on a `Volume`.
struct Inode {
  FileStat::Type type = FileStat::Type::directory;
  std::uint64_t number = 0;
  FileMode mode = 0755;
  std::int64_t mtime_ns = 0;
  std::int64_t ctime_ns = 0;
  int links = 0;
  std::uint64_t last_change = 0;  ///< The place in the journal that syncing it must reach.

  Data data;     ///< Null for a directory.
  Data durable;  ///< What has reached the disk.
  bool written_by_user = false;
  bool torn = false;  ///< A power cut has changed its bytes.
  int writers = 0;
  /// The stat that it had with each of its earlier contents.
  std::vector<std::pair<FileStat, Hash>> earlier;

  std::map<std::string, std::shared_ptr<Inode>> children;
  bool is_mount_point = false;

  [[nodiscard]] bool is_directory() const { return type == FileStat::Type::directory; }
  [[nodiscard]] bool is_file() const { return type == FileStat::Type::file; }
};

using InodePtr = std::shared_ptr<Inode>;

}  // namespace driftless::sim

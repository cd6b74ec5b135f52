#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>

#include "base/files/descriptor.h"

namespace driftless {

/// Makes an export durable. One sync of each file system costs far less than one for each of
/// thousands of files. FUSE does not pass that kind on, so there each file and directory is synced.
class ExportSync {
 public:
  /// Call this before writing in a directory. `path` is its absolute path.
  void enter(const Descriptor& directory, const std::string& path);
  /// Call this when a file in the directory that was entered last has all its bytes.
  void written(const Descriptor& file, const std::string& path) const;
  /// Returns once all that was written is durable, names included.
  void finish() const;

 private:
  struct FileSystem {
    /// This is opened before any write, since a sync reports only later errors. It is empty if no
    /// directory there could be read.
    Descriptor directory;
    std::string path;
    bool is_fuse = false;
  };

  std::map<dev_t, FileSystem> file_systems_;
  bool in_fuse_ = false;
  std::set<std::string> fuse_directories_;
};

}  // namespace driftless

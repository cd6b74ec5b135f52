#include "node/trees/export_sync.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "base/fail.h"
#include "platform/durability.h"

namespace driftless {

void ExportSync::enter(const Descriptor& directory, const std::string& path) {
  struct stat status{};
  if (::fstat(directory.number(), &status) != 0) {
    fail_errno("write", path);
  }
  FileSystem& known = file_systems_[status.st_dev];
  if (!known.directory) {
    known = {Descriptor(::openat(directory.number(), ".", O_RDONLY | O_CLOEXEC)), path,
             platform::is_on_fuse(directory)};
  }
  in_fuse_ = known.is_fuse;
  // The directories above it may be new too.
  for (std::filesystem::path each = path; in_fuse_ && fuse_directories_.insert(each).second;) {
    each = each.parent_path();
  }
}

void ExportSync::written(const Descriptor& file, const std::string& path) const {
  if (in_fuse_ && ::fsync(file.number()) != 0) {
    fail_errno("write", path);
  }
}

void ExportSync::finish() const {
  for (const std::string& path : fuse_directories_) {
    const Descriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (directory && ::fsync(directory.number()) != 0 && errno != EINVAL) {
      fail_errno("write", path);
    }
  }
  for (const auto& [device, each] : file_systems_) {
    if (!each.directory) {
      ::sync();
    } else if (!platform::sync_file_system(each.directory)) {
      fail_errno("write", each.path);
    }
  }
}

}  // namespace driftless

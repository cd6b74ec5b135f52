#include "platform/durability.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cstdio>

namespace driftless::platform {

bool sync_file_system(const Descriptor& file) { return ::syncfs(file.number()) == 0; }

bool is_on_fuse(const Descriptor& file) {
  struct statfs status{};
  return ::fstatfs(file.number(), &status) == 0 && status.f_type == FUSE_SUPER_MAGIC;
}

bool exchange_paths(const std::string& one, const std::string& other) {
  return ::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0;
}

}  // namespace driftless::platform

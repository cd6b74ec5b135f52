#include "platform/permissions.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <cerrno>
#include <string>

#include "platform/file_tree.h"

namespace driftless::platform {
namespace {

constexpr const char* acl_attribute = "system.posix_acl_access";

/// Returns whether `to` now has the same access control list as `from`, or like it has none.
bool copy_acl(const Descriptor& from, const Descriptor& to) {
  if (::fgetxattr(from.number(), acl_attribute, nullptr, 0) < 0) {
    return ::fremovexattr(to.number(), acl_attribute) == 0 || errno == ENODATA ||
           is_unsupported(errno);
  }
  std::string acl(XATTR_SIZE_MAX, '\0');
  const ssize_t size = ::fgetxattr(from.number(), acl_attribute, acl.data(), acl.size());
  return size >= 0 && ::fsetxattr(to.number(), acl_attribute, acl.data(),
                                  static_cast<std::size_t>(size), 0) == 0;
}

}  // namespace

bool is_unsupported(int error) { return error == EPERM || error == EOPNOTSUPP || error == ENOSYS; }

bool change_permission_bits(const Descriptor& file,
                            const std::function<FileMode(FileMode)>& change) {
  struct stat status{};
  if (::fstat(file.number(), &status) != 0) {
    return false;
  }
  const auto before = static_cast<FileMode>(status.st_mode & all_permissions);
  const FileMode after = change(before);
  const mode_t special = status.st_mode & (S_ISUID | S_ISGID | S_ISVTX);
  return after == before || ::fchmod(file.number(), special | after) == 0 || is_unsupported(errno);
}

bool copy_permissions(const Descriptor& from, const Descriptor& to) {
  struct stat source{};
  struct stat target{};
  if (::fstat(from.number(), &source) != 0 || ::fstat(to.number(), &target) != 0) {
    return false;
  }
  // Only root can give a file away, but anybody can pass it to a group that they are in.
  const bool same_group = (source.st_uid == target.st_uid && source.st_gid == target.st_gid) ||
                          ::fchown(to.number(), source.st_uid, source.st_gid) == 0 ||
                          ::fchown(to.number(), static_cast<uid_t>(-1), source.st_gid) == 0;
  auto mode = static_cast<FileMode>(source.st_mode & all_permissions);
  if (!same_group || !copy_acl(from, to)) {
    // The group's bits would now apply to other people, so they give no more than everybody has.
    mode &= static_cast<FileMode>(0707U | (mode & 07U) << 3U);
  }
  mode = S_ISDIR(target.st_mode) ? mode | owner_permissions
                                 : with_exec(mode, (target.st_mode & S_IXUSR) != 0);
  return change_permission_bits(to, [&](FileMode) { return mode; });
}

}  // namespace driftless::platform

#include "platform/path_resolver.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "base/fail.h"
#include "base/files/paths.h"

namespace driftless::platform {
namespace {

/// A directory is reused for less time than a thread may be kept waiting for a core, and far less
/// than a file must rest before it is read.
constexpr std::chrono::milliseconds directory_reuse{1};
/// A rename involves two directories, and a third is often above them.
constexpr std::size_t recent_directories = 3;

/// Whether the call failed because nothing of the kind asked for is there.
bool found_nothing() { return errno == ENOENT || errno == ENOTDIR || errno == ELOOP; }

struct Status {
  FileTree::Identity identity;
  FileStat stat;
};

/// An empty `name` stands for the directory itself. Sets `errno` if it returns nothing.
std::optional<Status> status_of(const Descriptor& directory, const std::string& name) {
  struct statx found{};
  if (::statx(directory.number(), name.c_str(),
              AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT,
              STATX_BASIC_STATS | STATX_MNT_ID, &found) != 0) {
    return std::nullopt;
  }
  struct stat status{};
  status.st_mode = found.stx_mode;
  status.st_ino = found.stx_ino;
  status.st_nlink = found.stx_nlink;
  status.st_size = static_cast<off_t>(found.stx_size);
  status.st_mtim = {found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec};
  status.st_ctim = {found.stx_ctime.tv_sec, found.stx_ctime.tv_nsec};
  const std::uint64_t device = std::uint64_t{found.stx_dev_major} << 32U | found.stx_dev_minor;
  // A kernel before 5.8 gives no mount ids, and there a device stands for a mount.
  const std::uint64_t mount = (found.stx_mask & STATX_MNT_ID) != 0 ? found.stx_mnt_id : device;
  return Status{{mount, device, found.stx_ino}, FileStat::of(status)};
}

}  // namespace

PathResolver::PathResolver(std::string path, Mounts mounts)
    : path_(std::move(path)),
      mounts_(mounts),
      root_(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  const auto status = root_ ? status_of(root_, "") : std::nullopt;
  if (!status) {
    fail_errno("open", path_);
  }
  identity_ = status->identity;
}

void PathResolver::fail_at(std::string_view action, std::string_view key) const {
  const int error = errno;
  if (error == ENAMETOOLONG || error == EILSEQ || error == EINVAL) {
    fail(ErrorCode::invalid, "this file system cannot hold its name");
  }
  const std::string whole = key.empty() ? path_ : paths::child_of(path_, key);
  errno = error;
  fail_errno(action, whole);
}

std::shared_ptr<const Descriptor> PathResolver::open_directory(const std::string& key) {
  const Instant now = steady_now();
  std::erase_if(recent_, [&](const Recent& each) { return now - each.found > directory_reuse; });
  auto nearest = recent_.end();
  for (auto each = recent_.begin(); each != recent_.end(); ++each) {
    if (paths::within(key, each->key) &&
        (nearest == recent_.end() || each->key.size() > nearest->key.size())) {
      nearest = each;
    }
  }
  if (nearest != recent_.end() && nearest->key.size() == key.size()) {
    std::rotate(nearest, nearest + 1, recent_.end());
    return recent_.back().directory;
  }
  const bool from_root = nearest == recent_.end() || nearest->key.empty();
  Descriptor opened =
      from_root ? walk(root_, key, 0) : walk(*nearest->directory, key, nearest->key.size() + 1);
  if (!opened) {
    return nullptr;
  }
  auto directory = std::make_shared<const Descriptor>(std::move(opened));
  if (!spellings_) {
    recent_.push_back({key, directory, from_root ? now : nearest->found});
  }
  if (recent_.size() > recent_directories) {
    recent_.erase(recent_.begin());
  }
  return directory;
}

Descriptor PathResolver::walk(const Descriptor& base, const std::string& key, std::size_t begin) {
  constexpr int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  if (!spellings_) {
    const open_how how{.flags = flags,
                       .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
    const char* rest = key.empty() ? "." : &key[begin];
    Descriptor directory(
        static_cast<int>(::syscall(SYS_openat2, base.number(), rest, &how, sizeof how)));
    if (directory || found_nothing()) {
      return directory;
    }
  }
  // One call cannot do it if the path is too long or has a mount point, or before Linux 5.6.
  Descriptor directory;
  while (begin <= key.size()) {
    const std::size_t end = std::min(key.find('/', begin), key.size());
    const std::string name = key.empty() ? "." : key.substr(begin, end - begin);
    const Descriptor& parent = directory ? directory : base;
    Descriptor next(::openat(parent.number(), name.c_str(), flags));
    if (!next && found_nothing()) {
      return {};
    }
    const auto status = next ? status_of(next, "") : std::nullopt;
    if (!status) {
      fail_at("open", key.substr(0, end));
    }
    if (mounts_ == Mounts::stop && status->identity.mount != identity_.mount) {
      fail(ErrorCode::invalid, "it lies beyond the mount point {}", in_quotes(key.substr(0, end)));
    }
    if (spellings_ && !key.empty() && !is_spelled(parent, key.substr(0, end))) {
      return {};
    }
    directory = std::move(next);
    begin = end + 1;
  }
  return directory;
}

PathResolver::Place PathResolver::find(const std::string& key) {
  return {open_directory(paths::parent_of(key)), std::string(paths::base_name(key))};
}

PathResolver::Place PathResolver::require(const std::string& key) {
  Place place = find(key);
  if (!place) {
    fail(ErrorCode::failed, "{} is no longer a directory",
         in_quotes(paths::child_of(path_, paths::parent_of(key))));
  }
  return place;
}

Descriptor PathResolver::open_file(const std::string& key) {
  const Place place = find(key);
  if (!place) {
    return {};
  }
  // Without O_NONBLOCK, a pipe that has taken the file's place would block this for good.
  Descriptor file(::openat(place.at(), place.name.c_str(),
                           O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file && !found_nothing()) {
    fail_at("open", key);
  }
  return file;
}

std::optional<FileStat> PathResolver::stat_in(const Descriptor& directory, const std::string& name,
                                              const std::string& key) const {
  const auto status = status_of(directory, name);
  if (!status) {
    if (!found_nothing()) {
      fail_at("inspect", key);
    }
    return std::nullopt;
  }
  const bool mount_point = mounts_ == Mounts::stop && status->identity.mount != identity_.mount;
  return mount_point ? FileStat{.type = FileStat::Type::other} : status->stat;
}

std::vector<std::string> PathResolver::names_in(const Descriptor& directory,
                                                const std::string& key) const {
  const int readable = ::openat(directory.number(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (readable < 0) {
    fail_at("list", key);
  }
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> stream(::fdopendir(readable), close);
  if (!stream) {
    const Descriptor unowned(readable);
    fail_at("list", key);
  }
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* item = ::readdir(stream.get());  // NOLINT(concurrency-mt-unsafe): not shared.
    if (item == nullptr && errno != 0) {
      fail_at("list", key);
    }
    if (item == nullptr) {
      return names;
    }
    if (const std::string_view name = item->d_name; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
}

bool PathResolver::is_spelled(const Descriptor& parent, const std::string& key) {
  if (!spellings_) {
    return true;
  }
  const std::string directory = paths::parent_of(key);
  auto& known = (*spellings_)[directory];
  if (!known.contains(paths::base_name(key))) {
    const auto names = names_in(parent, directory);
    known = {names.begin(), names.end()};
  }
  return known.contains(paths::base_name(key));
}

void PathResolver::name_changed(const std::string& key, bool exists) {
  std::erase_if(recent_, [&](const Recent& each) { return paths::within(each.key, key); });
  if (spellings_ && exists) {
    (*spellings_)[paths::parent_of(key)].emplace(paths::base_name(key));
  } else if (spellings_) {
    (*spellings_)[paths::parent_of(key)].erase(std::string(paths::base_name(key)));
  }
}

}  // namespace driftless::platform

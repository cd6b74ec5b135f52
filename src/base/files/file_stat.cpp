#include "base/files/file_stat.h"

#include <algorithm>

#include "base/files/file_times.h"
#include "base/limits.h"

namespace driftless {

FileStat FileStat::of(const struct ::stat& status) {
  const auto mode = static_cast<FileMode>(status.st_mode & all_permissions);
  if (S_ISDIR(status.st_mode)) {
    return {.mode = mode};
  }
  if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
    return {.type = Type::other};
  }
  return {.type = S_ISREG(status.st_mode) ? Type::file : Type::symlink,
          .executable = S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR) != 0,
          .inode = status.st_ino,
          .size = static_cast<std::uint64_t>(status.st_size),
          .mtime_ns = nanoseconds_of(status.st_mtim),
          .ctime_ns = nanoseconds_of(status.st_ctim),
          .mode = mode,
          .hard_linked = status.st_nlink > 1};
}

std::optional<FileStat> FileStat::of_path(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0 ? std::optional(of(status)) : std::nullopt;
}

bool FileStat::same_but_moved(const FileStat& other) const {
  return type == other.type && executable == other.executable && inode == other.inode &&
         size == other.size && mtime_ns == other.mtime_ns;
}

Duration FileStat::time_until_age(Duration age, Timestamp now) const {
  if (is_coarse()) {
    age = std::max<Duration>(age, limits::coarse_file_rest);
  }
  const Duration actual(static_cast<std::int64_t>(now) - (ctime_ns / 1000));
  // A ctime well ahead of the clock was set before the clock went back.
  return actual >= age || actual < -age ? Duration::zero() : age - actual;
}

void FileStat::encode(Encoder& out) const {
  out.byte(static_cast<std::uint8_t>(type)).flag(executable).varint(inode).varint(size);
  out.fixed64(static_cast<std::uint64_t>(mtime_ns)).fixed64(static_cast<std::uint64_t>(ctime_ns));
}

FileStat FileStat::decode(Decoder& in) {
  return {.type = static_cast<Type>(in.byte()),
          .executable = in.flag(),
          .inode = in.varint(),
          .size = in.varint(),
          .mtime_ns = static_cast<std::int64_t>(in.fixed64()),
          .ctime_ns = static_cast<std::int64_t>(in.fixed64())};
}

}  // namespace driftless

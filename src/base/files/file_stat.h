#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/codec.h"

namespace driftless {

/// A file's permission bits, as in `chmod`.
using FileMode = std::uint16_t;
constexpr FileMode all_permissions = 0777;
constexpr FileMode owner_permissions = 0700;

/// What `lstat` says of a path. While it stays the same, so does the content at that path.
/// A directory has only its type and mode, because its own times say nothing that is synced.
struct FileStat {
  /// The numbers are stored.
  enum class Type : std::uint8_t { file = 0, symlink = 1, directory = 2, other = 3 };
  Type type = Type::directory;
  bool executable = false;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t mtime_ns = 0;
  std::int64_t ctime_ns = 0;
  // These two are neither compared nor encoded. Changing either changes a file's ctime.
  FileMode mode = all_permissions;
  bool hard_linked = false;

  static FileStat of(const struct ::stat& status);
  /// Returns nothing if the path cannot be inspected. A symlink at its end is not followed.
  static std::optional<FileStat> of_path(const std::string& path);

  [[nodiscard]] bool is_file() const { return type == Type::file; }
  [[nodiscard]] bool is_directory() const { return type == Type::directory; }
  /// Whether the file system keeps times too roughly for them to tell one file from another.
  [[nodiscard]] bool is_coarse() const { return ctime_ns % 10'000'000 == 0; }
  /// Whether the two are equal apart from the ctime, which a rename changes.
  [[nodiscard]] bool same_but_moved(const FileStat& other) const;
  /// Returns how much longer the file must stay unchanged to be `age` old, which may be zero.
  [[nodiscard]] Duration time_until_age(Duration age, Timestamp now) const;

  void encode(Encoder& out) const;
  static FileStat decode(Decoder& in);

  friend bool operator==(const FileStat& a, const FileStat& b) {
    return a.ctime_ns == b.ctime_ns && a.same_but_moved(b);
  }
};

}  // namespace driftless

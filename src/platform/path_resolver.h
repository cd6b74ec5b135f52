#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files/descriptor.h"
#include "platform/file_tree.h"

namespace driftless::platform {

enum class Mounts : std::uint8_t { stop, cross };

/// Opens paths under one directory. It follows no symlink, and has no limit on a path's length.
/// It crosses mount points only if it is told to.
///
/// It reuses a directory that it has just found, so that the cost of a call does not grow with the
/// depth. Another process may have moved that directory meanwhile, as it always may between two
/// system calls.
class PathResolver {
 public:
  /// An open directory and a name in it.
  struct Place {
    std::shared_ptr<const Descriptor> directory;
    std::string name;

    [[nodiscard]] int at() const { return directory->number(); }
    explicit operator bool() const { return directory != nullptr; }
  };

  PathResolver(std::string path, Mounts mounts);

  [[nodiscard]] const Descriptor& root() const { return root_; }
  [[nodiscard]] const FileTree::Identity& identity() const { return identity_; }

  /// These three give nothing if the path leads nowhere. The directory is open only for lookups.
  std::shared_ptr<const Descriptor> open_directory(const std::string& key);
  Descriptor open_file(const std::string& key);
  Place find(const std::string& key);
  /// Throws where `find` would give nothing.
  Place require(const std::string& key);

  /// Returns nothing if the directory has no such name. `key` is for messages.
  std::optional<FileStat> stat_in(const Descriptor& directory, const std::string& name,
                                  const std::string& key) const;
  std::vector<std::string> names_in(const Descriptor& directory, const std::string& key) const;

  /// From now on a name is found only as the file system spells it.
  void match_spelling() { spellings_.emplace(); }
  bool is_spelled(const Descriptor& parent, const std::string& key);
  /// Call this after each change to a name.
  void name_changed(const std::string& key, bool exists);

  /// Throws for `errno`, as `invalid` if the file system can never hold the file.
  [[noreturn]] void fail_at(std::string_view action, std::string_view key) const;

 private:
  struct Recent {
    std::string key;
    std::shared_ptr<const Descriptor> directory;
    Instant found;  ///< When the walk from the root that led to it began.
  };

  /// Opens the directory `key`, starting from `base`, which is its first `begin` bytes.
  Descriptor walk(const Descriptor& base, const std::string& key, std::size_t begin);

  std::string path_;
  Mounts mounts_;
  Descriptor root_;
  FileTree::Identity identity_;
  std::vector<Recent> recent_;  ///< The last one used comes last.
  /// The names that are known to be stored as they are spelled, by directory.
  std::optional<std::map<std::string, std::set<std::string, std::less<>>>> spellings_;
};

}  // namespace driftless::platform

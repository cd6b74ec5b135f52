#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/files/file_stat.h"
#include "folder/notes.h"

namespace driftless::folder {

/// The permissions on a file that can be used through a directory with this mode.
FileMode reachable_through(FileMode directory);

/// The permissions on the file at `key` that can be used through all the directories above it.
FileMode reachable_at(const std::string& key,
                      const std::function<FileMode(const std::string&)>& mode_of_directory);

/// For each key, the last few private files or directories that it has had before its present one.
/// A peer may bring one back or finish renaming it, and then it must be as private as it was.
class PrivateFiles {
 public:
  PrivateFiles(Node& node, const SpaceId& space);

  struct Match {
    std::string key;
    FileMode mode = all_permissions;
    FileMode reachable = all_permissions;  ///< What its directories allowed when it went.
  };

  /// The mode of what the key had last. It has all permissions unless that was of the given kind.
  [[nodiscard]] FileMode mode_of(const std::string& key, bool is_directory) const;
  /// The first `most` of the keys whose files had this content.
  [[nodiscard]] std::vector<Match> find(const Digest& hash, std::size_t most) const;

  /// A directory has the hash zero.
  void put(const std::string& key, FileMode mode, FileMode reachable, const Digest& hash);
  /// What the key had last was not private.
  void put_open(const std::string& key);
  void save() { notes_.save(); }

 private:
  struct File {
    FileMode mode = all_permissions;
    FileMode reachable = all_permissions;
    Digest hash;
  };

  NoteTable notes_;
  std::map<std::string, std::vector<File>> files_;  ///< Oldest first.
  std::set<std::pair<Digest, std::string>> by_content_;
};

}  // namespace driftless::folder

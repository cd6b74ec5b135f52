#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/files/file_stat.h"
#include "folder/notes.h"

namespace driftless::folder {

/// For each key, the private file or directory that it had last before its present one, if any.
/// A peer may bring it back or finish renaming it, and then it must be as private as it was.
class PrivateFiles {
 public:
  PrivateFiles(Node& node, const SpaceId& space);

  /// Returns all permissions if the key had no such file, or no such directory.
  [[nodiscard]] FileMode mode_of(const std::string& key, bool is_directory) const;
  /// The first of the keys whose files had this content; empty if none had.
  [[nodiscard]] std::optional<std::string> key_with(const Digest& hash) const;

  /// A directory has the hash zero.
  void put(const std::string& key, FileMode mode, const Digest& hash);
  void erase(const std::string& key);
  void save() { notes_.save(); }

 private:
  struct File {
    FileMode mode = all_permissions;
    Digest hash;
  };

  void insert(const std::string& key, const File& file);

  NoteTable notes_;
  std::map<std::string, File> files_;
  std::set<std::pair<Digest, std::string>> by_content_;
};

}  // namespace driftless::folder

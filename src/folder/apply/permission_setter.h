#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "folder/workspace.h"

namespace driftless::folder {

/// Gives the files that arrive in one round their permissions. Permissions are not synced, so they
/// come from what a file was on this device before a peer replaced, renamed or copied it.
class PermissionSetter {
 public:
  PermissionSetter(Workspace& work, FileTree& disk) : work_(work), disk_(disk) {}

  /// Sets them on `file`, which has `content` and is about to move to `key`.
  void apply(const std::string& file, const std::string& key, const FileContent& content,
             bool replaces);

 private:
  [[nodiscard]] bool is_unchanged(const std::string& key) const;
  [[nodiscard]] std::optional<std::string> renamed_from(const std::vector<std::string>& twins,
                                                        const std::string& key) const;
  FileMode allowed_by_twins(const std::vector<std::string>& twins, const Digest& hash,
                            const std::string& key);
  FileMode allowed_by_past_files(const Digest& hash, const std::string& key);
  FileMode allowed_by_directories(const std::string& source, const std::string& key, bool renamed);
  FileMode private_mode(const std::string& key, bool is_directory);

  Workspace& work_;
  FileTree& disk_;
  std::map<std::string, FileMode> directory_modes_;
};

}  // namespace driftless::folder

#pragma once

#include <map>
#include <string>

#include "folder/ignore/rules.h"
#include "folder/notes.h"

namespace driftless::folder {

/// The ignore rules as they were before each change that a peer made. A file that they ignored
/// stays on this device until its user confirms, so that no peer can have it sent.
class FormerRules {
 public:
  FormerRules(Node& node, const SpaceId& space, IgnoreRules::Options options);

  /// Must come before a peer's change to the directory's ignore file is applied.
  void remember(FileTree& disk, const std::string& directory);
  /// The same for rules that the user saved at the last moment, and that are now in `moved_to`.
  void remember_displaced(FileTree& disk, const std::string& directory,
                          const std::string& moved_to);
  /// Holds back every change under a directory whose rules are no longer known.
  void remember_lost(const std::string& directory) { add(directory, {.text = "*"}); }

  /// Whether any of the former rules would have kept the key's file from being sent.
  bool hold(FileTree& disk, const std::string& key, bool is_directory);
  /// Reads the files in and under `directory` anew.
  void forget(const std::string& directory);
  /// Follows the scan for a change. If that was complete, rules that held no file are dropped.
  void end_change(bool scanned_all);
  /// Lets all the files go.
  void release();

 private:
  struct Generation {
    IgnoreRules rules;
    bool used = false;  ///< It has held a file back.
  };

  void add(const std::string& directory, const IgnoreFile& file);
  void drop(bool used_too);

  NoteTable notes_;
  IgnoreRules::Options options_;
  std::map<std::uint64_t, Generation> generations_;  ///< Oldest first.
  bool changing_ = false;  ///< The newest generation is for a change whose scan is yet to come.
};

}  // namespace driftless::folder

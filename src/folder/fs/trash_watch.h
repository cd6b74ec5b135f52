#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/crypto.h"
#include "folder/fs/trash.h"
#include "folder/notes.h"

namespace driftless::folder {

/// Files that went to the trash although a program may have had them open for writing, which cannot
/// be told for another user's file or on a network file system. If one of them changes afterwards,
/// it has a version that no other device has, and so it comes back into the folder.
class TrashWatch {
 public:
  TrashWatch(Node& node, const SpaceId& space, const platform::Clock& clock);

  /// Notes that the file with this stat and content has moved to `place`.
  void add(const std::string& place, const FileStat& stat, const Digest& hash);
  void save() { notes_.save(); }

  /// Brings the file at `place` back if it is among these and has changed.
  void check(FileTree& disk, Trash& trash, const std::string& place);
  /// Does so for all of them, and has `watcher` report later changes to the rest.
  void check_all(FileTree& disk, Trash& trash, platform::Watcher& watcher);
  /// When `check_all` is due, because a file could not be brought back.
  [[nodiscard]] Instant retry_at() const { return retry_at_; }

 private:
  struct File {
    FileStat stat;
    /// Set for as long as a write through a memory map could leave the stat as it is.
    std::optional<Digest> hash;
    bool reported = false;  ///< The log says that it could not be brought back.
  };

  void put(const std::string& place, const File& file);
  bool has_changed(FileTree& disk, const std::string& place, const FileStat& stat);

  NoteTable notes_;
  const platform::Clock& clock_;
  std::map<std::string, File> files_;
  Instant retry_at_ = never;
};

}  // namespace driftless::folder

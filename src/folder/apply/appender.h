#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "folder/fs/trash.h"
#include "folder/workspace.h"

namespace driftless::folder {

/// Stages the files that a peer has only made longer, in one round.
///
/// The file in the folder is never written to, so it is replaced like any other, and no crash can
/// tear it. The new version is made from a *spare* instead, which is the file that the last append
/// sent to the trash. So two files take turns, and each is given only the bytes that it lacks.
class Appender {
 public:
  Appender(Workspace& work, FileTree& disk, Trash& trash)
      : work_(work), disk_(disk), trash_(trash) {}

  /// Takes the key's tail, if one has come, and keeps it until the round ends.
  void take_tail(const std::string& key);
  [[nodiscard]] bool has_tail(const std::string& key, const FileContent& content) const;
  /// Makes the file `staged` with the version for which the key has a tail. Returns false, and
  /// puts the key off, if the key's file and that tail do not give its content.
  bool stage(const std::string& key, const Version& version, const std::string& staged);
  /// Notes that the key's file, which had this content, is now at `place` in the trash.
  void note_trashed(const std::string& key, const FileContent& content, const std::string& place,
                    const FileStat& stat);

 private:
  bool lengthen(const Spare& spare, const std::string& key, const Version& version,
                const std::string& staged);
  /// Returns the bytes of the key's new version from `offset` on.
  Bytes bytes_from(const std::string& key, std::uint64_t offset);
  bool copy(const std::string& key, const Version& version, const std::string& staged);
  /// Gives `sink` the bytes of the key's file from `offset` up to its tail.
  void read_up_to_tail(const std::string& key, std::uint64_t offset, const Sink& sink);

  Workspace& work_;
  FileTree& disk_;
  Trash& trash_;
  std::map<std::string, std::shared_ptr<const Tail>> tails_;
};

}  // namespace driftless::folder

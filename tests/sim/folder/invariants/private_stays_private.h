#pragma once

#include <map>

#include "sim/folder/entry_log.h"

namespace driftless::sim {

/// Private stays private. After each call of the node, a file can be read by no more users than
///
/// - the files here that have the same bytes, or had them last, if the node sent or placed one;
/// - itself under its old name;
/// - the file that it has replaced.
///
/// What a user closes in the midst of a turn counts from the next turn on.
class PrivateStaysPrivate final : public Observer {
 public:
  explicit PrivateStaysPrivate(const EntryLog& log) : log_(log) {}

  void disk_changed(const DiskChange& change) override;
  void turn_begins(Device& device, Request request) override;

 private:
  /// The last two have all who could read at any time in this turn.
  struct Readers {
    std::map<Digest, FileMode> of_bytes;
    std::map<InodePtr, FileMode> of_inode;
    std::map<std::string, FileMode> of_key;
    std::map<std::string, InodePtr> placed;  ///< The file that the node last put at each key.

    void add_files(const Listing& listing);
    void forget_changed(const DiskChange& change);
    void check(const DiskChange& change) const;
  };

  const EntryLog& log_;
  std::map<HostId, Readers> readers_;
};

}  // namespace driftless::sim

#pragma once

#include <span>
#include <string>
#include <vector>

#include "folder/apply/lending_batch.h"
#include "folder/plan/key_snapshot.h"

namespace driftless::folder {

/// Writes one round's local changes to the space.
class Sender {
 public:
  Sender(Workspace& work, FileTree& disk, LendingBatch& lending)
      : work_(work), disk_(disk), lending_(lending) {}

  /// Queues the local version, or a tombstone if there is none. False if it was put off.
  bool add(KeySnapshot state);
  void flush();

 private:
  void check_rules();
  void lend_large_files();
  void write(std::span<const KeySnapshot> states);
  void sent(const KeySnapshot& state);
  void note_unsent_directory(const std::string& directory);

  Workspace& work_;
  FileTree& disk_;
  LendingBatch& lending_;
  std::vector<KeySnapshot> queued_;
  std::string last_directory_;  ///< That of the last tombstone.
};

}  // namespace driftless::folder

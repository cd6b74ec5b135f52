#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "folder/apply/appender.h"
#include "folder/apply/handover.h"
#include "folder/apply/lending_batch.h"
#include "folder/apply/permission_setter.h"
#include "folder/fs/trash.h"
#include "folder/plan/key_snapshot.h"

namespace driftless::folder {

/// Makes one round's changes to the disk. It unlinks nothing of the user's: a file leaves by a
/// rename, and is checked afterwards, so a save that slips in after the last look is still kept.
class Receiver {
 public:
  Receiver(Workspace& work, FileTree& disk, LendingBatch& lending, Trash& trash)
      : work_(work), disk_(disk), lending_(lending), trash_(trash) {}

  /// Must come before each key is examined, because the node waits for as long as it has a tail.
  void take_tail(const std::string& key) { appender_.take_tail(key); }
  /// Makes a directory now, and queues a file.
  void receive(const KeySnapshot& state);
  void retouch(const KeySnapshot& state);
  /// Queues a file or a directory for removal.
  void remove(KeySnapshot state);
  /// Gives the file a conflict copy's name.
  void step_aside(const KeySnapshot& state);
  void flush();

 private:
  struct Arrival {
    std::string key;
    Version version;
    EntryId entry;
    LocalSpace::SmallContent content;
    std::optional<FileStat> old_stat;  ///< Of the file to be replaced.
    FileContent old_content;
    std::string source;  ///< The file to move into place: staged, or deleted under another key.
    FileStat source_stat;
    bool linked = false;  ///< The source is a link to the node's own file.
  };

  void intend_removal(const std::string& key);
  bool make_way(const KeySnapshot& state);
  bool take_away(const KeySnapshot& state);
  bool make_parents(const std::string& key);
  void make_directory(const std::string& key);
  std::optional<std::string> renamed_from(const Version& version, const std::string& key);
  FileTree::Writers writers_of(const std::string& key, const FileStat& stat);
  std::optional<std::string> place_in_trash(const std::string& key, const FileStat& stat,
                                            const FileContent& content);
  std::string staging_for(const std::string& key);
  void stage_small_arrivals();
  bool prepare(Arrival& arrival, std::size_t number);
  bool stage(Arrival& arrival, std::size_t number);
  void remember_rules(const std::string& key);
  void place(const Arrival& arrival);
  bool replace(const Arrival& arrival);
  bool check_trashed(const std::string& key, const std::string& place, const FileStat& expected,
                     const FileContent& content);
  void name_was_taken(const std::string& key);

  Workspace& work_;
  FileTree& disk_;
  LendingBatch& lending_;
  Trash& trash_;
  PermissionSetter permissions_{work_, disk_};
  Handover handover_{work_, disk_};
  Appender appender_{work_, disk_, trash_};
  std::vector<Arrival> arrivals_;
  std::vector<KeySnapshot> removals_;
  std::set<std::string> volumes_;      ///< Those in which files have been staged.
  std::set<std::string> directories_;  ///< Found to exist in this round.
  std::set<std::string> claimed_;      ///< Files that an arrival will move.
};

}  // namespace driftless::folder

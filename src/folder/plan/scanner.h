#pragma once

#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "folder/workspace.h"

namespace driftless::folder {

/// Queues what is out of step, by comparing stats and entries with the records. It reads no file.
class Scanner {
 public:
  /// It keeps in `unseen` the directories that cannot be listed or watched, and reports them.
  Scanner(Workspace& work, FileTree& disk, std::set<std::string>& unseen)
      : work_(work), disk_(disk), unseen_(unseen) {}

  /// Scans and watches `top` and all under it, and stops watching what is no longer there.
  void scan_disk(const std::string& top);
  /// Scans only the names directly in `directory`. Returns the directories among them that differ.
  std::vector<std::string> scan_names(const std::string& directory);
  void scan_space(const std::string& top);
  /// Whether a mount point, or anything else, may have hidden files from the scans so far.
  [[nodiscard]] bool saw_all() const { return !saw_other_ && unseen_.empty(); }

 private:
  /// What a scan has found directly in one directory.
  struct Found {
    std::unordered_set<std::string> unchanged;
    std::unordered_set<std::string> entered;  ///< Directories that get a scan of their own.
  };

  void scan_directory(const std::string& directory);
  [[nodiscard]] bool has_emptied_rules(const std::string& directory);
  void visit(const std::string& key, const FileStat& stat, Found& found);
  void queue_other_records(const std::string& directory, const Found& found);
  template <class Work>
  void guard(const std::string& directory, Work work);
  void forget_problems(const std::string& top);

  Workspace& work_;
  FileTree& disk_;
  std::set<std::string>& unseen_;
  bool saw_other_ = false;

  // The scan in progress
  bool whole_ = false;
  std::vector<std::string> unvisited_;
};

}  // namespace driftless::folder

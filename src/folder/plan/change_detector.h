#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "folder/plan/scanner.h"

namespace driftless::folder {

/// Turns the space's events and the disk's hints into keys on the queue. It scans the whole folder
/// only at the start, after lost events and when the rules change.
class ChangeDetector {
 public:
  explicit ChangeDetector(Workspace& work) : work_(work), events_(work.local.subscribe()) {}

  /// Takes in the space's events so far.
  void read_events();
  /// Takes in the disk's changes so far. With `retry` it also scans what it could not see before.
  /// Returns false if no round may run yet, because an ignore file is being saved.
  bool read_disk(FileTree& disk, bool retry);

  /// When it last scanned for new rules; `never` before the first scan.
  [[nodiscard]] Instant rules_scanned() const { return rules_scanned_; }
  /// When `read_disk` has work that no hint will announce.
  [[nodiscard]] Instant next_due() const;
  /// Returns after `timeout`, when the space has events, or when `wake` is requested.
  void wait(Duration timeout, const std::stop_token& wake);

 private:
  void note(const std::vector<Event>& events);
  void note_entry(const Event& event);
  void take_hints(FileTree& disk, Scanner& scanner);
  void note_hint(FileTree& disk, const std::string& key, bool closed);
  bool note_file(FileTree& disk, const std::string& key, bool closed);
  void note_changed_content(FileTree& disk);
  void scan(Scanner& scanner, const std::set<std::string>& directories, bool for_new_rules = false);
  void scan_for_new_rules(Scanner& scanner);

  Workspace& work_;
  std::unique_ptr<Subscription> events_;
  Instant rules_due_;
  Instant rules_scanned_ = never;
  std::set<std::string> unseen_;  ///< Directories that could not be listed or watched.
  Instant unseen_due_ = never;
  std::set<std::string> respelled_;  ///< Directories in which a hint named no file.
};

}  // namespace driftless::folder

#pragma once

#include <map>
#include <set>

#include "sim/folder/entry_log.h"

namespace driftless::sim {

/// Nothing goes backwards. Where a key's file, or its absence, is that of an entry which stays
/// accepted, the node puts there only content that has an entry which that one had not seen. And it
/// removes the file only if the key has such an entry.
class NothingGoesBackwards final : public Observer {
 public:
  explicit NothingGoesBackwards(const EntryLog& log) : log_(log) {}

  void disk_changed(const DiskChange& change) override;
  void entry_stored(Device& device, const Entry& entry, bool own) override;
  void started(Device& device) override;
  void turn_begins(Device& device, Request request) override;
  void turn_ends(Device& device, bool finished) override;

 private:
  struct TurnState {
    Instant start;
    std::map<std::string, Digest> removed;  ///< Files that the node has taken from their keys.
  };

  /// Whether an entry for `shown`, which the device had before the turn, has seen every other entry
  /// for `placed`. Without `placed`, every other entry of the key counts.
  [[nodiscard]] bool goes_back(HostId host, const std::string& key, const Digest& shown,
                               const std::optional<Digest>& placed) const;

  const EntryLog& log_;
  std::map<HostId, TurnState> turns_;
  std::map<std::pair<HostId, std::string>, Instant> changed_;  ///< When a node last changed a key.
  /// Entries that a device lost in a crash before they had any effect on its disk.
  std::set<std::pair<HostId, EntryId>> unapplied_;
};

}  // namespace driftless::sim

#pragma once

#include <deque>
#include <map>
#include <set>

#include "sim/folder/device.h"

namespace driftless::sim {

/// Held means readable. Whenever a node would say `held`, tells a peer that it has a blob, or
/// confirms a copy, its store has the bytes or one of its lent files does.
///
/// A lent file also passes while it has the very stat that it had with those bytes, since nothing
/// short of reading it can tell the two apart.
class HeldMeansReadable final : public Observer {
 public:
  explicit HeldMeansReadable(Devices& devices) : devices_(devices) {}

  void disk_changed(const DiskChange& change) override { store_changed(change.device); }
  void entry_stored(Device& device, const Entry& entry, bool own) override;
  void store_changed(Device& device) override;
  void frame_received(Device& device, ConnectionId id, ByteView bytes) override;
  void frame_sent(Device& device, ConnectionId id, ByteView bytes) override;
  void started(Device& device) override;
  void run_ends() override;

 private:
  struct Questions {
    std::deque<std::vector<Hash>> asks;
    std::map<std::uint64_t, std::set<Hash>> confirms;  ///< With the heads' blobs at the time.
  };

  Devices& devices_;
  std::set<std::string> large_keys_;  ///< Those that have had content which can be lent.
  std::map<HostId, std::map<ConnectionId, Questions>> questions_;
};

}  // namespace driftless::sim

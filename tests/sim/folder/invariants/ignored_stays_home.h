#pragma once

#include <map>
#include <set>

#include "sim/folder/device.h"

namespace driftless::sim {

/// Ignored stays home. A version that was saved under an ignored name is in no entry until that
/// device's own user lets it go: by changing the rules, by giving it another name, or by `confirm`.
class IgnoredStaysHome final : public Observer {
 public:
  void disk_changed(const DiskChange& change) override;
  void entry_stored(Device& device, const Entry& entry, bool own) override;
  void turn_begins(Device& device, Request request) override;

 private:
  void note_saves(const DiskChange& change);

  std::set<Digest> known_;
  std::map<Digest, HostId> homes_;
};

}  // namespace driftless::sim

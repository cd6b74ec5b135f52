#pragma once

#include "sim/folder/file_users.h"

namespace driftless::sim {

/// What goes wrong around the folders.
class FolderFaults {
 public:
  FolderFaults(Setting& setting, FileUsers& users)
      : setting_(setting), dice_(setting.dice), features_(setting.features), users_(users) {}

  void strike();
  /// From now on a user may act, or time may pass, between two of the device's own calls.
  void allow_races(Device& device);
  /// Ends all faults and races, and starts the devices that are down.
  void heal();

 private:
  void race(Device& device, const std::string& key, bool changes);
  void disturb_network(Device& device);
  void crash(Device& device);
  void restart(Device& device);
  void change_mounts(Device& device);
  void fill_disk(Device& device);

  Setting& setting_;
  Dice& dice_;
  const Features& features_;
  FileUsers& users_;
  std::uint64_t races_left_ = 0;
};

}  // namespace driftless::sim

#pragma once

#include "sim/folder/file_users.h"

namespace driftless::sim {

/// The people who run the commands: they share, join, leave, revoke, and answer a folder's
/// questions.
class Operators {
 public:
  /// The owner shares a folder, and a first member joins.
  Operators(Setting& setting, FileUsers& users);

  void act();
  /// Attaches the folder and resumes the space, if that is needed.
  void come_back(Device& device);
  /// Runs `folder confirm` or `folder revert` if the folder's status calls for it.
  void answer(Device& device);

 private:
  Device& add_device(DeviceOptions options);
  void join();
  void revoke(Device& member);
  void run_command(Device& device);

  Setting& setting_;
  Dice& dice_;
  const Features& features_;
  FileUsers& users_;
  Listing old_copy_;  ///< Some device's folder, as it once was.
};

}  // namespace driftless::sim

#include "sim/folder/folder_faults.h"

namespace driftless::sim {

void FolderFaults::strike() {
  Device& device = dice_.among(setting_.devices);
  const std::uint64_t choice = dice_.below(12);
  races_left_ = features_.races ? 3 : 0;
  if (!device.is_up()) {
    restart(device);
  } else if (!device.volume().is_mounted() || (choice < 4 && features_.mounts)) {
    change_mounts(device);
  } else if (choice < 6 && features_.full_disks) {
    fill_disk(device);
  } else if (choice % 2 == 0 && features_.crashes) {
    crash(device);
  } else if (choice < 11 && features_.network_faults) {
    disturb_network(device);
  } else if (dice_.one_in(3)) {
    setting_.count(device, "overflows of events");
    device.volume().lose_events();
  }
}

void FolderFaults::allow_races(Device& device) {
  device.interrupt = [this, &device](const std::string& key, bool changes) {
    race(device, key, changes);
  };
}

/// The moment before a change is the one that the product cannot guard by looking.
void FolderFaults::race(Device& device, const std::string& key, bool changes) {
  if (races_left_ == 0 || key.empty() || is_internal(key) || !dice_.one_in(changes ? 4 : 40)) {
    return;
  }
  --races_left_;
  if (!dice_.one_in(4)) {
    setting_.count(device, "users' steps between two calls", key);
    users_.act_on(device, key);
    return;
  }
  setting_.count(device, "pauses between two calls", key);
  const Instant end = device.now() + dice_.up_to(dice_.one_of({20ms, 300ms, 3000ms}));
  while (device.is_up() && setting_.timeline.step(end)) {
  }
  setting_.narrate("n{} goes on", device.host());
}

void FolderFaults::disturb_network(Device& device) {
  const HostId other = dice_.among(setting_.devices).host();
  if (other == device.host()) {
    setting_.narrate("the network is mended");
    setting_.network.heal();
    return;
  }
  setting_.count(device, "network cuts", fmt::format("from n{}", other));
  dice_.one_in(3) ? setting_.network.cut(device.host(), other, Ending::reset)
                  : setting_.network.partition(device.host(), other);
}

void FolderFaults::crash(Device& device) {
  const Crash how = dice_.one_of({Crash::kill, Crash::power_cut, Crash::power_cut});
  if (dice_.one_in(3)) {
    device.process().crash(how);
    if (dice_.one_in(2)) {
      restart(device);
    }
  } else {
    setting_.narrate("n{} is about to crash", device.host());
    device.process().crash_after(how, dice_.below(30));
  }
}

void FolderFaults::restart(Device& device) {
  ++setting_.counts["restarts"];
  device.start();
}

void FolderFaults::change_mounts(Device& device) {
  Volume& volume = device.volume();
  const auto found = device.listing().find(dice_.one_of({"d", "d", "p"}));
  if (!volume.is_mounted()) {
    setting_.narrate("n{}'s folder is mounted", device.host());
    volume.set_mounted(true);
  } else if (found != device.listing().end() && found->second.inode->is_directory()) {
    const std::string key = found->first;
    const bool covered = !found->second.covered;
    setting_.count(device, covered ? "mounts in a folder" : "unmounts in a folder", key);
    users_.close_files(device);
    device.user_step([&] { volume.set_covered(key, covered); });
  } else {
    setting_.count(device, "unmounts of a folder");
    users_.close_files(device);
    volume.set_mounted(false);
  }
}

void FolderFaults::fill_disk(Device& device) {
  MemoryDisk& disk = device.process().disk();
  const std::uint64_t choice = dice_.below(4);
  if (choice == 0) {
    setting_.narrate("n{} has room again", device.host());
    device.volume().room = UINT64_MAX;
    disk.set_capacity({});
  } else if (choice == 1) {
    setting_.count(device, "full disks", "of the store");
    disk.set_capacity(disk.used_bytes() + dice_.below(2 * kib));
  } else {
    setting_.count(device, "full disks", "of the folder");
    device.volume().room = dice_.below(dice_.one_of({100, 20'000}));
  }
}

void FolderFaults::heal() {
  setting_.narrate("all is healed");
  races_left_ = 0;
  setting_.network.heal();
  for (Device& device : setting_.devices) {
    Volume& volume = device.volume();
    device.process().cancel_crash();
    device.process().disk().set_capacity({});
    volume.room = UINT64_MAX;
    if (!volume.is_mounted()) {
      volume.set_mounted(true);
    }
    for (const auto& [key, item] : Listing(device.listing())) {
      if (item.inode->is_mount_point) {
        device.user_step([&] { volume.set_covered(key, false); });
      }
    }
    if (device.has_unheard_change) {
      device.process().crash(Crash::kill);
    }
    if (!device.is_up()) {
      restart(device);
    }
  }
}

}  // namespace driftless::sim

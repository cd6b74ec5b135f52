#include "sim/folder/fs/volume_watcher.h"

#include "base/files/paths.h"

namespace driftless::sim {

VolumeWatcher::VolumeWatcher(World& world, std::vector<VolumeWatcher*>& all,
                             std::function<void()> wake)
    : world_(world), all_(all), wake_(std::make_shared<std::function<void()>>(std::move(wake))) {
  all_.push_back(this);
}

void VolumeWatcher::watch(const std::string& /*key*/, const std::string& path) {
  violate("simulator: {} is watched by its path", path);
}

void VolumeWatcher::watch(const std::string& key, const InodePtr& directory) {
  std::erase_if(keys_, [&](const auto& item) { return item.second == key; });
  keys_[directory] = key;
}

void VolumeWatcher::unwatch(const std::string& top,
                            const std::function<bool(const std::string&)>& keep) {
  std::erase_if(keys_, [&](const auto& item) {
    return paths::within(item.second, top) && !keep(item.second);
  });
}

platform::Hints VolumeWatcher::take() {
  overflowing_ = overflowing_ && !hints_.directories.contains("");
  return std::exchange(hints_, {});
}

void VolumeWatcher::note(const InodePtr& directory, const std::string& name, Event event) {
  const auto watched = keys_.find(directory);
  if (watched == keys_.end()) {
    return;
  }
  const std::string key = paths::child_of(watched->second, name);
  if (overflowing_) {
    hints_.directories.emplace();
  } else if (event == Event::directory_named) {
    hints_.directories.insert(key);
  } else {
    hints_.keys.insert(key);
    if (event == Event::closed) {
      hints_.closed.insert(key);
    }
  }
  wake_later();
}

void VolumeWatcher::mount_changed(const std::string& key) {
  hints_.directories.insert(key);
  if (key.empty()) {
    keys_.clear();
  }
  wake_later();
}

void VolumeWatcher::wake_later() {
  if (std::exchange(waking_, true)) {
    return;
  }
  const Duration delay = world_.dice.up_to(world_.dice.one_in(20) ? 1s : 5ms);
  world_.timeline.after(delay, [this, alive = std::weak_ptr(wake_)] {
    if (const auto wake = alive.lock()) {
      waking_ = false;
      (*wake)();
    }
  });
}

}  // namespace driftless::sim

#pragma once

#include <map>
#include <vector>

#include "platform/watcher.h"
#include "sim/folder/fs/inode.h"
#include "sim/simulator/world.h"

namespace driftless::sim {

/// Behaves as inotify does: a watch follows its directory's inode, events are merged, the wake-up
/// comes late, and a full queue loses events and says so.
class VolumeWatcher final : public platform::Watcher {
 public:
  enum class Event : std::uint8_t { changed, closed, directory_named };

  /// It is among `all` for as long as it exists.
  VolumeWatcher(World& world, std::vector<VolumeWatcher*>& all, std::function<void()> wake);
  VolumeWatcher(const VolumeWatcher&) = delete;
  VolumeWatcher& operator=(const VolumeWatcher&) = delete;
  ~VolumeWatcher() override { std::erase(all_, this); }

  /// A `VolumeTree` calls the other `watch`, and nothing calls this one.
  void watch(const std::string& key, const std::string& path) override;
  void watch(const std::string& key, const InodePtr& directory);
  void unwatch(const std::string& top,
               const std::function<bool(const std::string&)>& keep) override;
  platform::Hints take() override;

  void note(const InodePtr& directory, const std::string& name, Event event);
  /// The next event, and all others until `take`, are lost.
  void overflow() { overflowing_ = true; }
  void mount_changed(const std::string& key);

 private:
  void wake_later();

  World& world_;
  std::vector<VolumeWatcher*>& all_;
  std::shared_ptr<std::function<void()>> wake_;
  std::map<InodePtr, std::string> keys_;
  platform::Hints hints_;
  bool overflowing_ = false;
  bool waking_ = false;
};

}  // namespace driftless::sim

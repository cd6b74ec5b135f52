#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "base/files/descriptor.h"
#include "platform/mount_table.h"
#include "platform/watcher.h"

namespace driftless::platform {

/// Collects inotify's events on a thread of its own, so that the kernel's queue does not overflow
/// while the folder is busy.
class InotifyWatcher final : public Watcher {
 public:
  explicit InotifyWatcher(std::function<void()> wake);

  void watch(const std::string& key, const std::string& path) override;
  void unwatch(const std::string& top,
               const std::function<bool(const std::string&)>& keep) override;
  Hints take() override;

 private:
  void run(const std::stop_token& stop);
  void read_events();
  void note(int watch, std::uint32_t mask, std::string_view name);
  void forget(int watch);

  std::function<void()> wake_;
  Descriptor events_;
  Descriptor stopping_;
  MountTable mounts_;
  std::string root_;

  std::mutex mutex_;  ///< Guards the next three.
  std::unordered_map<int, std::string> keys_;
  std::map<std::string, int> watches_;
  Hints hints_;

  std::jthread thread_;
};

}  // namespace driftless::platform

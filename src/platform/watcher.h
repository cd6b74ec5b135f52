#pragma once

#include <functional>
#include <set>
#include <string>

namespace driftless::platform {

/// Says where something may have changed. Hints are never trusted for what the change was.
struct Hints {
  /// Keys whose content, attributes or existence may have changed.
  std::set<std::string> keys;
  /// A writer has closed these keys. Writes through a memory map leave no other trace.
  std::set<std::string> closed;
  /// Directories under which anything may have changed. It has "" after events were lost, and
  /// each place at which a file system was mounted or unmounted.
  std::set<std::string> directories;
};

/// Reports changes in the directories that it is told to watch. One thread at a time may call it.
class Watcher {
 public:
  virtual ~Watcher() = default;

  /// Watches the names directly in the directory at `path`, and reports them under `key`.
  /// A directory that is watched already takes the new key.
  virtual void watch(const std::string& key, const std::string& path) = 0;
  /// Stops watching `top` and the directories under it, apart from those that `keep` accepts.
  virtual void unwatch(const std::string& top,
                       const std::function<bool(const std::string&)>& keep) = 0;
  /// Returns hints that cover every change made before the call.
  virtual Hints take() = 0;
};

}  // namespace driftless::platform

#pragma once

#include <set>
#include <string>

#include "base/files/descriptor.h"

namespace driftless::platform {

/// Notices where file systems are mounted and unmounted. No inotify event tells of that.
class MountTable {
 public:
  MountTable();

  /// Returns a descriptor that signals POLLPRI once after each change.
  [[nodiscard]] int signal() const { return signal_.number(); }
  /// Returns the keys under `root` that have become mount points, or have ceased to be, since the
  /// last call.
  std::set<std::string> take_changes(const std::string& root);

 private:
  Descriptor signal_;
  /// Polling clears a descriptor's signal, so `take_changes` needs one of its own.
  Descriptor changed_;
  std::set<std::string> points_;
};

}  // namespace driftless::platform

// The file system and the clock, as a folder sees them. The daemon supplies the machine's own, and
// the simulator supplies ones that it controls.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/clock.h"
#include "platform/file_tree.h"
#include "platform/watcher.h"

namespace driftless::platform {

/// Any thread may call it.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual Timestamp wall() const = 0;
  /// Returns the wall time in the unit of a file's mtime.
  [[nodiscard]] std::int64_t wall_ns() const { return static_cast<std::int64_t>(wall()) * 1000; }
};

/// Any thread may call it.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// Opens the directory at an absolute path. Throws `failed` if there is none.
  virtual std::unique_ptr<FileTree> open(const std::string& path) = 0;
  /// `wake` is called, perhaps on another thread, whenever the watcher has hints to take.
  virtual std::unique_ptr<Watcher> make_watcher(std::function<void()> wake) = 0;
};

struct Host {
  FileSystem& files;
  const Clock& clock;
};

/// Returns the machine that this process runs on.
Host local_host();
/// Opens a local directory for listing. Unlike other trees, it includes what is mounted inside.
std::unique_ptr<FileTree> open_across_mounts(const std::string& path);

}  // namespace driftless::platform

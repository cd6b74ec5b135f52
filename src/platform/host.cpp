#include "platform/host.h"

#include "platform/inotify_watcher.h"
#include "platform/linux_file_tree.h"

namespace driftless::platform {
namespace {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const override { return steady_now(); }
  [[nodiscard]] Timestamp wall() const override { return wall_now(); }
};

class LinuxFileSystem final : public FileSystem {
 public:
  std::unique_ptr<FileTree> open(const std::string& path) override {
    return std::make_unique<LinuxFileTree>(path, Mounts::stop);
  }
  std::unique_ptr<Watcher> make_watcher(std::function<void()> wake) override {
    return std::make_unique<InotifyWatcher>(std::move(wake));
  }
};

}  // namespace

Host local_host() {
  static LinuxFileSystem files;
  static const SystemClock clock;
  return {files, clock};
}

std::unique_ptr<FileTree> open_across_mounts(const std::string& path) {
  return std::make_unique<LinuxFileTree>(path, Mounts::cross);
}

}  // namespace driftless::platform

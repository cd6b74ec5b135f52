#include "platform/inotify_watcher.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <vector>

#include "base/bytes.h"
#include "base/fail.h"
#include "base/files/paths.h"

namespace driftless::platform {

InotifyWatcher::InotifyWatcher(std::function<void()> wake)
    : wake_(std::move(wake)),
      events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      stopping_(::eventfd(0, EFD_CLOEXEC)) {
  if (!events_ || !stopping_) {
    fail(ErrorCode::failed,
         "cannot watch for changes; raise fs.inotify.max_user_instances or the open-file limit");
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void InotifyWatcher::watch(const std::string& key, const std::string& path) {
  constexpr std::uint32_t mask = IN_CREATE | IN_DELETE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB |
                                 IN_MOVE | IN_MOVE_SELF | IN_DELETE_SELF | IN_ONLYDIR |
                                 IN_EXCL_UNLINK;
  if (key.empty()) {
    root_ = path;
  }
  const std::scoped_lock lock(mutex_);
  const int number = ::inotify_add_watch(events_.number(), path.c_str(),
                                         key.empty() ? mask : mask | IN_DONT_FOLLOW);
  if (number < 0) {
    if (errno == ENOSPC) {
      fail(ErrorCode::failed, "changes in it go unnoticed; raise fs.inotify.max_user_watches");
    }
    if (errno != ENOENT && errno != ENOTDIR) {
      fail_errno("watch", path);
    }
    return;
  }
  forget(number);
  if (const auto replaced = watches_.find(key); replaced != watches_.end()) {
    ::inotify_rm_watch(events_.number(), replaced->second);
    forget(replaced->second);
  }
  keys_.emplace(number, key);
  watches_.emplace(key, number);
}

void InotifyWatcher::unwatch(const std::string& top,
                             const std::function<bool(const std::string&)>& keep) {
  const std::scoped_lock lock(mutex_);
  std::vector<int> unwanted;
  const auto consider = [&](const auto& item) {
    if (!keep(item.first)) {
      unwanted.push_back(item.second);
    }
  };
  paths::for_each_under(watches_, top, consider);
  if (const auto own = watches_.find(top); own != watches_.end()) {
    consider(*own);
  }
  for (const int number : unwanted) {
    ::inotify_rm_watch(events_.number(), number);
    forget(number);
  }
}

void InotifyWatcher::forget(int watch) {
  if (const auto known = keys_.extract(watch)) {
    watches_.erase(known.mapped());
  }
}

Hints InotifyWatcher::take() {
  std::set<std::string> mount_points = mounts_.take_changes(root_);
  const std::scoped_lock lock(mutex_);
  read_events();
  if (!root_.empty()) {
    hints_.directories.merge(mount_points);
  }
  return std::exchange(hints_, {});
}

void InotifyWatcher::run(const std::stop_token& stop) {
  const std::stop_callback interrupt(stop, [this] { ::eventfd_write(stopping_.number(), 1); });
  std::array<pollfd, 3> polled{
      {{stopping_.number(), POLLIN}, {events_.number(), POLLIN}, {mounts_.signal(), POLLPRI}}};
  while (!stop.stop_requested()) {
    ::poll(polled.data(), polled.size(), -1);
    {
      const std::scoped_lock lock(mutex_);
      read_events();
    }
    wake_();
    // A busy writer makes an event of every write. The kernel merges those that it still holds.
    ::poll(polled.data(), 1, 5);
  }
}

void InotifyWatcher::read_events() {
  std::array<char, 64 * kib> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  // A short read has emptied the queue; reading on could follow a busy writer for ever.
  for (ssize_t size = buffer.size(); size > static_cast<ssize_t>(buffer.size() / 2);) {
    size = ::read(events_.number(), buffer.data(), buffer.size());
    for (const char* next = buffer.data(); next - buffer.data() < size;) {
      inotify_event event;  // NOLINT(cppcoreguidelines-pro-type-member-init)
      std::memcpy(&event, next, sizeof event);
      next += sizeof event;
      note(event.wd, event.mask, {next, ::strnlen(next, event.len)});
      next += event.len;
    }
  }
}

void InotifyWatcher::note(int watch, std::uint32_t mask, std::string_view name) {
  const auto has = [&](std::uint32_t bits) { return (mask & bits) != 0; };
  if (has(IN_Q_OVERFLOW)) {
    hints_.directories.emplace();
  }
  const auto found = keys_.find(watch);
  if (found == keys_.end()) {
    return;
  }
  const std::string& directory = found->second;
  if (!name.empty()) {
    std::string key = paths::child_of(directory, name);
    if (has(IN_CLOSE_WRITE)) {
      hints_.closed.insert(key);
    }
    // A directory's own attributes say nothing about what is in it.
    (has(IN_ISDIR) && !has(IN_ATTRIB) ? hints_.directories : hints_.keys).insert(std::move(key));
  } else if (directory.empty()) {
    // What happens to any other directory is also told to its parent.
    (has(IN_IGNORED) ? hints_.directories : hints_.keys).emplace();
  }
  if (has(IN_IGNORED)) {
    forget(watch);
  }
}

}  // namespace driftless::platform

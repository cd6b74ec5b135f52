#include "platform/mount_table.h"

#include <fcntl.h>
#include <mntent.h>
#include <poll.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <vector>

#include "base/files/paths.h"

namespace driftless::platform {
namespace {

constexpr const char* table_path = "/proc/self/mounts";

std::set<std::string> mount_points() {
  std::set<std::string> points;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent(table_path, "re"), ::endmntent);
  // A line has two paths, and each byte of them may be escaped as four.
  std::vector<char> line(std::size_t{9} * PATH_MAX);
  for (mntent entry{};
       table && ::getmntent_r(table.get(), &entry, line.data(), static_cast<int>(line.size()));) {
    points.insert(entry.mnt_dir);
  }
  return points;
}

}  // namespace

MountTable::MountTable()
    : signal_(::open(table_path, O_RDONLY | O_CLOEXEC)),
      changed_(::open(table_path, O_RDONLY | O_CLOEXEC)),
      points_(mount_points()) {}

std::set<std::string> MountTable::take_changes(const std::string& root) {
  if (pollfd polled{changed_.number(), POLLPRI}; ::poll(&polled, 1, 0) <= 0) {
    return {};
  }
  const std::set<std::string> before = std::exchange(points_, mount_points());
  std::vector<std::string> changed;
  std::ranges::set_symmetric_difference(before, points_, std::back_inserter(changed));
  std::set<std::string> keys;
  for (const std::string& point : changed) {
    if (point != root && paths::within(point, root)) {
      keys.insert(point.substr(root.size() + 1));
    }
  }
  return keys;
}

}  // namespace driftless::platform

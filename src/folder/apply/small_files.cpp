#include "folder/apply/small_files.h"

#include <vector>

#include "base/log.h"
#include "folder/fs/names.h"

namespace driftless::folder {
namespace {

/// Each group has a directory of its own, because making a file locks its directory and searches
/// it. A group is large enough that making the directory costs little beside its files.
constexpr std::size_t group_files = 64;
constexpr std::uint64_t group_content_bytes = 1 * mib;

std::vector<std::span<const SmallFile>> in_groups(std::span<const SmallFile> files) {
  std::vector<std::span<const SmallFile>> groups;
  while (!files.empty()) {
    std::size_t count = 0;
    for (std::uint64_t bytes = 0;
         count < std::min(files.size(), group_files) && bytes < group_content_bytes; ++count) {
      bytes += files[count].version.content.size;
    }
    groups.push_back(files.first(count));
    files = files.subspan(count);
  }
  return groups;
}

}  // namespace

void stage_small_files(Workspace& work, FileTree& disk, const std::string& staging,
                       std::span<const SmallFile> files) {
  const auto groups = in_groups(files);
  disk.run_tasks(groups.size(), [&](FileTree& tree, std::size_t group) {
    try {
      work.check_stop();
      const std::string directory =
          group == 0 ? staging : child_of(staging, fmt::format("group-{}", group));
      if (group > 0) {
        tree.make_directory(directory, all_permissions);
      }
      std::size_t number = 0;
      for (const SmallFile& file : groups[group]) {
        if (const auto bytes = work.local.read(file.content)) {
          std::string key = child_of(directory, fmt::format("small-{}", number++));
          tree.create(key, file.version.meta(), [&](const Sink& sink) { sink(*bytes); });
          file.staged = std::move(key);
        }
      }
    } catch (const Error& error) {
      log::debug("some files are staged singly: {}", error.what());
    }
  });
}

}  // namespace driftless::folder

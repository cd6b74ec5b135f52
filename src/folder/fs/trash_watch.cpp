#include "folder/fs/trash_watch.h"

#include "base/fail.h"
#include "base/log.h"

namespace driftless::folder {

TrashWatch::TrashWatch(Node& node, const SpaceId& space)
    : notes_(node, space, NoteTable::Kind::trashed_files) {
  notes_.read([&](std::string place, Decoder& value) {
    files_.emplace(std::move(place), FileStat::decode(value));
  });
}

void TrashWatch::add(const std::string& place, const FileStat& stat) {
  Encoder value;
  stat.encode(value);
  notes_.set(place, value.take());
  files_.insert_or_assign(place, stat);
}

void TrashWatch::check(FileTree& disk, Trash& trash, const std::string& place) {
  const auto file = files_.find(place);
  if (file == files_.end()) {
    return;
  }
  try {
    const FileStat& before = file->second;
    if (const auto stat = disk.look(place)) {
      if ((stat->size == before.size && stat->mtime_ns == before.mtime_ns) ||
          !trash.take_back(place)) {
        return;
      }
      disk.sync();
    }
    notes_.set(place, std::nullopt);
    files_.erase(file);
  } catch (const Error& error) {
    log::warn("cannot bring {} back from the trash: {}", in_quotes(place), error.what());
  }
}

void TrashWatch::check_all(FileTree& disk, Trash& trash, platform::Watcher& watcher) {
  for (auto next = files_.begin(); next != files_.end();) {
    const std::string place = (next++)->first;
    disk.watch(watcher, parent_of(place));
    check(disk, trash, place);
  }
  save();
}

}  // namespace driftless::folder

#include "folder/plan/merge.h"

#include <algorithm>

#include "folder/fs/marker.h"

namespace driftless::folder {
namespace {

/// The directory that the records were made for.
struct Origin {
  std::string path;
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::optional<FileStat> marker;  ///< Empty once a merge has been requested.

  friend bool operator==(const Origin&, const Origin&) = default;
};

std::optional<Origin> load_origin(const NoteTable& notes) {
  std::optional<Origin> origin;
  notes.read([&](const std::string&, Decoder& in) {
    origin = {std::string(in.sized()), in.varint(), in.varint()};
    if (!in.done()) {
      origin->marker = FileStat::decode(in);
    }
  });
  return origin;
}

void save_origin(NoteTable& notes, const Origin& origin) {
  Encoder out;
  out.sized(origin.path).varint(origin.device).varint(origin.inode);
  if (origin.marker) {
    origin.marker->encode(out);
  }
  notes.set("", out.take());
  notes.save();
}

/// Mounting FAT again changes only the inode, and `chmod -R` only the ctime.
bool is_copy(const FileStat& original, const FileStat& found) {
  return original.inode != found.inode && original.ctime_ns != found.ctime_ns;
}

void begin_merge(Workspace& work, FileTree& disk, bool related) {
  work.records.for_each_key([&](const std::string& key) {
    related ? work.records.update(key, &SyncRecord::merging, true) : work.records.set(key, {});
  });
  work.node.list(work.space, {.deleted = true}, [&](const EntryInfo& entry) {
    if (entry.deleted && name_fault(entry.key).empty()) {
      work.attempt(entry.key, [&] {
        if (disk.look(entry.key)) {
          work.records.update(entry.key, &SyncRecord::merging, true);
        }
      });
    }
    return true;
  });
  work.queue.end_round();
  work.records.save();
}

bool predates_delete(const Facts& facts, const Version& local) {
  return !facts.target() && std::ranges::any_of(facts.heads, [&](const Head& head) {
    return !head.version && local.mtime_ns / 1000 < static_cast<std::int64_t>(head.timestamp);
  });
}

}  // namespace

void request_merge(Node& node, const SpaceId& space, const std::string& path) {
  NoteTable notes(node, space, NoteTable::Kind::origin);
  Origin origin = load_origin(notes).value_or(Origin{path});
  origin.marker.reset();
  save_origin(notes, origin);
}

void begin_merge_if_needed(Workspace& work, FileTree& disk) {
  NoteTable notes(work.node, work.space, NoteTable::Kind::origin);
  const auto before = load_origin(notes);
  const FileStat marker = disk.look(std::string(marker_key)).value_or(FileStat{});
  const Origin now{disk.path(""), disk.identity().device, disk.identity().inode, marker};
  work.marked_ns = marker.ctime_ns;
  if (before && (!before->marker || is_copy(*before->marker, marker))) {
    begin_merge(work, disk,
                before->marker || before->path == now.path ||
                    (before->device == now.device && before->inode == now.inode));
  }
  if (before != now) {
    save_origin(notes, now);
  }
}

void merge_key(Workspace& work, KeySnapshot& state) {
  Facts& facts = state.facts;
  SyncRecord record = work.records.of(state.key);
  record.merging = false;
  const Version local = facts.local.value_or(Version{});
  if (record.synced && (facts.heads.empty() || (local.content != record.synced->content &&
                                                local.mtime_ns < record.synced->mtime_ns))) {
    record = {};
  }
  // What was saved after the merge began is no old copy.
  if (!record.synced && local.mtime_ns < work.marked_ns && predates_delete(facts, local)) {
    // As the version that was deleted, it goes to the trash.
    record = state.as_record();
    work.report.outdated += local.is_directory() ? 0 : 1;
  }
  work.records.set(state.key, record);
  facts.synced = record.synced;
}

}  // namespace driftless::folder

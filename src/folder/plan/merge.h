// A directory that has just been attached, or that was replaced by a copy of itself, may be out of
// date. It is merged with the space: a file that it lacks is no delete, and an old file is no edit.
#pragma once

#include <string>

#include "folder/plan/key_snapshot.h"

namespace driftless::folder {

/// Has the next `begin_merge_if_needed` begin one. It must come before the directory is marked.
void request_merge(Node& node, const SpaceId& space, const std::string& path);
/// Sets `merging` on the records if that was requested, or if the directory's marker is a copy.
/// The records of an unrelated directory are erased instead.
void begin_merge_if_needed(Workspace& work, FileTree& disk);
/// Decides what a key whose record is `merging` last had in common with the space.
void merge_key(Workspace& work, KeySnapshot& state);

}  // namespace driftless::folder

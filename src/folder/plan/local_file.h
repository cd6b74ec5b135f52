// Finds out which version a key has on the disk.
#pragma once

#include "folder/plan/key_snapshot.h"

namespace driftless::folder {

/// Sets the state's local and synced versions, and completes an arrival that a crash cut short.
/// Returns false, having put the key off, unless the file is at rest and stays so while it is read.
bool read_local(Workspace& work, FileTree& disk, KeySnapshot& state);

}  // namespace driftless::folder

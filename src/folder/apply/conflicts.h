// A version that loses a conflict gets a key of its own, and so becomes a file on every device.
// The key in conflict is not rewritten for this: a late write could undo a user's edit or delete.
#pragma once

#include "folder/plan/key_snapshot.h"

namespace driftless::folder {

/// Gives a conflict copy to each head that `action` leaves without a file, or would replace, and
/// sets `copied` on those that have one. False, having put the key off, if `action` must wait.
bool keep_losers(Workspace& work, FileTree& disk, KeySnapshot& state, Action action);

/// The key that a conflict copy came from. Empty for any other file.
std::optional<std::string> origin_of_copy(const Workspace& work, const std::string& key);

}  // namespace driftless::folder

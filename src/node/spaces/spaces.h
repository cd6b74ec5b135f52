// Naming spaces on this node, and joining them.
#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

/// Returns the spaces in the order of their names.
std::vector<SpaceInfo> spaces_in(const Store& store);
/// Throws `invalid` unless a new space can have the name.
void require_free(const Store& store, const std::string& name);
/// Chooses a name for a space that comes with another node's name for it.
std::string local_name(const Store& store, const std::string& theirs);
SpaceInfo join_by_ticket(Driver& driver, const std::string& ticket, const JoinOptions& options);

}  // namespace driftless

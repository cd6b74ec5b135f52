// Naming spaces on this node, and joining them.
#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

/// Finds a space by its name, its id or the start of its id.
SpaceInfo find_space_in(const Catalog& catalog, const std::string& text);
/// Throws `invalid` unless a new space can have the name.
void require_free(const Catalog& catalog, const std::string& name);
/// Chooses a name for a space that comes with another node's name for it.
std::string local_name(const Catalog& catalog, const std::string& theirs);
SpaceInfo join_by_ticket(Driver& driver, const std::string& ticket, const JoinOptions& options);

}  // namespace driftless

#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

/// Copies a space's winners out as files.
TreeResult export_tree(Driver& driver, SpaceId space, const std::string& directory,
                       const TreeOptions& options);

}  // namespace driftless

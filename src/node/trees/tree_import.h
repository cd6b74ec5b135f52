#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

/// Copies a directory into a space, and leaves out `node_directory` if it lies inside.
TreeResult import_tree(Driver& driver, SpaceId space, const std::string& directory,
                       const TreeOptions& options, const std::string& node_directory);

}  // namespace driftless

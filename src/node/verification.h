#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

/// Checks the blobs, rows and files of one space or of all, and describes each problem.
std::vector<std::string> verify_node(Driver& driver, std::optional<SpaceId> space, bool repair,
                                     const Patience& patience);

}  // namespace driftless

// Writing and deleting keys.
#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

WriteResult write_changes(Driver& driver, SpaceId space, std::vector<Change> changes,
                          const WriteOptions& options);
std::uint64_t remove_tree(Driver& driver, SpaceId space, const std::string& prefix,
                          const WriteOptions& options);

}  // namespace driftless

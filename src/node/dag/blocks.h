// Storing and reading single blocks, and CAR files of them.
#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

BlockInfo put_block(Driver& driver, SpaceId space, const std::string& bytes,
                    const BlockOptions& options);
BlockInfo read_block(Driver& driver, SpaceId space, const std::string& cid, const Sink& sink,
                     const Patience& patience);
DagInfo import_car(Driver& driver, SpaceId space, const std::string& key, const Source& source,
                   const std::string& root, const Patience& patience);
DagInfo export_car(Driver& driver, SpaceId space, const std::string& key, const Sink& sink,
                   const Patience& patience);

}  // namespace driftless

// Serving content from the user's own files.
#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

std::vector<bool> lend_files(Driver& driver, SpaceId space, const std::vector<Loan>& loans);
void reclaim_content(Driver& driver, SpaceId space, const std::string& cid);

}  // namespace driftless

// Rebuilds a damaged database from all that can still be read of it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "store/kv/kv.h"

namespace driftless {

/// Does nothing if the database in `directory` is sound. Otherwise copies its readable rows to a
/// new one, has `mend` make them consistent, and puts the new one in its place in one step. The
/// damaged files are kept beside it. Returns a line for each finding. Throws `busy` if it is open.
std::vector<std::string> salvage_rocks(const std::string& directory,
                                       const std::function<void(Kv&)>& mend);

}  // namespace driftless

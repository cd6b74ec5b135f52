#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

/// Reads a bundle. Its entries and blobs enter as a peer's would, through `admit` and `hold`.
BundleInfo import_bundle(Driver& driver, SpaceId space, const Source& source,
                         const Patience& patience);

}  // namespace driftless

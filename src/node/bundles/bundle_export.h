#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

/// Writes the control records, and then the entries and their content a page at a time.
BundleInfo export_bundle(Driver& driver, SpaceId space, const Sink& sink,
                         const BundleOptions& options);

}  // namespace driftless

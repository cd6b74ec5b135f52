#pragma once

#include <vector>

#include "model/ipld/cid.h"

namespace driftless {

/// Nodes store these blocks, but do not follow their links.
constexpr Codec dag_json{0x0129};

/// Returns the binary CIDs that a dag-json block links to, in order, up to where it is malformed.
std::vector<Bytes> dag_json_links(ByteView block);

}  // namespace driftless

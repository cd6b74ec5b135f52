#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "model/ipld/cid.h"

namespace driftless {

struct Links {
  std::vector<Cid> targets;  ///< Those with a supported hash, in order, repeats included.
  std::size_t count = 0;     ///< All links, whatever their hash.
  /// Counts the links that no node can fetch, because their hash is unsupported and not identity.
  std::size_t unsupported = 0;
};

/// Checks a block and lists its links. Throws `corrupt`, naming the cause, if it is malformed,
/// too large or too deeply nested. A codec without links gives none.
Links links_of(Codec codec, ByteView block);

using LinkVisitor = std::function<void(ByteView)>;
/// Checks a block as `links_of` does, but shows `visit` the unchecked bytes of every link.
void visit_links(Codec codec, ByteView block, const LinkVisitor& visit);

}  // namespace driftless

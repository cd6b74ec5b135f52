#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "model/ipld/cid.h"

namespace driftless {

struct Links {
  std::vector<Cid> targets;  ///< Those with a supported hash, in order, repeats included.
  std::size_t count = 0;     ///< All links, whatever their hash.
  /// Those that no node can fetch: an unsupported hash, other than the identity hash.
  std::size_t unsupported = 0;
};

/// Checks a block and lists its links. Throws `corrupt`, naming the cause, if it is malformed,
/// too large or too deeply nested. A codec without links gives none.
Links links_of(Codec codec, ByteView block);

using LinkVisitor = std::function<void(ByteView)>;
/// As `links_of`, but shows `visit` the bytes of every link, whatever its hash, unchecked.
void visit_links(Codec codec, ByteView block, const LinkVisitor& visit);

}  // namespace driftless

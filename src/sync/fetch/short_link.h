#pragma once

#include <optional>

#include "store/space.h"

namespace driftless {

/// The start of a blob that usually travels whole. It cannot be verified before its end has come,
/// so all of it is taken from one peer.
struct BlobStart {
  Hash hash;
  std::uint64_t size = 0;
  Bytes bytes;
};

/// What one session with a peer hands to the next if it is cut early, so that a link whose
/// connections are all short still makes progress.
struct ShortLink {
  unsigned cuts = 0;  ///< Sessions in a row that were cut early.
  /// Asking goes on after this want, and comes round to the earlier ones later.
  WantNumber asked = 0;
  std::optional<BlobStart> blob;
};

}  // namespace driftless

#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "model/ipld/cid.h"
#include "node/driver/driver.h"
#include "node/driver/progress_tracker.h"

namespace driftless {

/// Returns nothing if the block is not here. Throws `invalid` if it is too large for a CAR file.
std::optional<Bytes> held_block(Driver& driver, const SpaceId& space, const Cid& cid,
                                ProgressTracker& tracker);

/// Goes through all that a root leads to, as other IPLD tools see it. Unlike a `LinkTraversal` it
/// reads the blocks, names each by the very CID that links to it, and also follows the links that
/// nodes do not: those in dag-json blocks and in inline blocks.
struct DagWalk {
  /// Gives a block's bytes, or nothing if it is not here.
  std::function<std::optional<Bytes>(const Cid&)> read;
  /// Is shown each block that is here or inline, with its binary CID, before those it links to.
  std::function<void(ByteView cid, ByteView block)> visit;

  /// Returns how many blocks are not here. Throws `corrupt` if inline blocks nest too deeply.
  [[nodiscard]] std::uint64_t run(const Cid& root) const;
};

}  // namespace driftless

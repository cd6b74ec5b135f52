// A manifest makes one DAG of a whole CAR file, so that one key keeps all its roots and blocks.
// It is plain dag-cbor, whose links every node follows. docs/formats.md has the format.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/ipld/car.h"

namespace driftless {

/// The first block of a manifest. Both lists hold binary CIDs.
struct CarManifest {
  std::vector<Bytes> roots;  ///< Those of the file's header.
  std::vector<Bytes> pages;  ///< Blocks that link to the blocks that no root leads to.

  /// Returns nothing if the dag-cbor block is not a manifest.
  static std::optional<CarManifest> decode(ByteView block);
};

/// The blocks of a manifest that links to `roots` and `others`. The last leads to all the rest.
std::vector<CarBlock> manifest_blocks(std::span<const Bytes> roots, std::span<const Bytes> others);

}  // namespace driftless

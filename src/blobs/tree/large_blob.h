#pragma once

#include <cstdint>

#include "blobs/disk/disk.h"
#include "blobs/tree/slice.h"
#include "blobs/tree/stored_tree.h"

namespace driftless {

/// Verified reads of a large blob, wherever its bytes and its tree lie. They throw `corrupt`.
/// Ranges must be inside the blob.
struct LargeBlob {
  Root root;
  Extent data;  ///< An outline does without.
  Extent tree;

  [[nodiscard]] Slice outline(GroupRange groups) const;
  [[nodiscard]] Slice slice(GroupRange groups) const;
  [[nodiscard]] Bytes read(std::uint64_t offset, std::uint64_t length) const;

  /// Returns the groups outside `known` that verify. It reads only where the tree is filled in.
  [[nodiscard]] Groups find_intact(const Groups& known) const;
};

}  // namespace driftless

// The inner hashes of BLAKE3's tree, which its specification calls chaining values.
#pragma once

#include <cstdint>
#include <vector>

#include "base/crypto.h"
#include "base/limits.h"

namespace driftless {

/// A parent is the hashes of its two children, left then right.
constexpr std::size_t parent_bytes = 2 * Digest::size;

/// The hash of each group of `data`, which starts at group `first` of a blob that has several.
/// Only the blob's last group may be short. `group_bytes` is a power of two from 1 to 256 KiB.
std::vector<Digest> hash_groups(std::uint64_t first, ByteView data,
                                std::uint64_t group_bytes = limits::group_bytes);

/// Hashes a parent. The hash of the root is the hash of the blob.
Digest hash_parent(ByteView parent, bool is_root);

}  // namespace driftless

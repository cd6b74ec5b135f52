// A proof for a range of groups is every parent above any of them, in pre-order.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "base/crypto.h"
#include "blobs/tree/slice.h"

namespace driftless {

/// The first group under the right child of the parent of `groups`, of which there are several.
/// No two parents split at the same group, so this also names the parent.
constexpr std::uint64_t split_of(GroupRange groups) {
  return groups.begin + std::bit_floor(groups.end - groups.begin - 1);
}

/// Returns the parents in a proof of `groups`, in a blob that has `count`.
std::vector<std::uint64_t> proof_splits(std::uint64_t count, GroupRange groups);

/// Returns the hash that each of `groups` must have. Throws `corrupt` if the proof is wrong.
std::vector<Digest> verify_proof(const Digest& root, std::uint64_t count, GroupRange groups,
                                 ByteView proof);

/// Returns the hashes in a proof that cannot be computed from the others, from left to right: each
/// of `groups`' own, and that of each subtree beside them. It is half the size.
Bytes outline_of(std::uint64_t count, GroupRange groups, ByteView proof);
/// Reverses `outline_of`, without verifying. Throws `corrupt` if the outline has the wrong size.
Bytes proof_from_outline(std::uint64_t count, GroupRange groups, ByteView outline);

}  // namespace driftless

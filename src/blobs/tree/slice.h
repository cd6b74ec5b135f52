// Verified streaming: pieces of a large blob that can be checked against its BLAKE3 hash alone.
#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/interval_set.h"
#include "base/limits.h"

namespace driftless {

/// Group numbers. A group is `limits::group_bytes` of a blob; the last may be shorter.
using GroupRange = Interval<std::uint64_t>;
using Groups = IntervalSet<std::uint64_t>;

constexpr std::uint64_t group_count(std::uint64_t size) {
  return (size + limits::group_bytes - 1) / limits::group_bytes;
}

/// Returns the groups that hold `length` bytes from `offset`.
constexpr GroupRange groups_of(std::uint64_t offset, std::uint64_t length) {
  return {offset / limits::group_bytes, group_count(offset + length)};
}

/// Whether `groups` are one to `most` of the groups of a blob of `size` bytes.
constexpr bool is_within(GroupRange groups, std::uint64_t size, std::uint64_t most) {
  return groups.begin < groups.end && groups.end <= group_count(size) &&
         groups.end - groups.begin <= most;
}

/// Consecutive groups, with the tree hashes that tie each of them to the root.
struct Slice {
  GroupRange groups;
  Bytes proof;
  Bytes data;  ///< Empty in an outline, which tells only each group's hash.
};

}  // namespace driftless

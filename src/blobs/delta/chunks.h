// Content-defined chunks. Where a chunk ends depends only on the bytes near that place, so two
// versions of a file have the same chunks wherever they have the same bytes, even if those moved.
#pragma once

#include <cstdint>
#include <vector>

#include "base/bytes.h"

namespace driftless {

/// Hints for this many groups take about 4 KiB, and cost their provider a read of 4 MiB.
constexpr std::uint64_t hint_groups = 256;
/// Chunks average half a group, so bytes that fill a group are likely to include a whole chunk.
constexpr std::uint64_t average_chunk_bytes = 8 * kib;

struct Chunk {
  std::uint64_t offset = 0;
  std::uint64_t fingerprint = 0;  ///< It is too short to prove anything.

  friend bool operator==(const Chunk&, const Chunk&) = default;
};

/// Cuts `bytes`, which lie at `offset` in their blob.
std::vector<Chunk> chunks_of(std::uint64_t offset, ByteView bytes);

/// Returns the *hints* for some bytes, which are a list of their chunks.
Bytes hints_for(ByteView bytes);
/// Returns the chunks that `hints` claims for `length` bytes at `offset`. It stops at the first
/// that cannot be right, so any input gives at most as many chunks as such bytes can have.
std::vector<Chunk> chunks_in_hints(ByteView hints, std::uint64_t offset, std::uint64_t length);

}  // namespace driftless

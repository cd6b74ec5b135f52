#include "blobs/delta/chunk_index.h"

#include <algorithm>

namespace driftless {
namespace {

/// An index of this many chunks takes 4 MiB, and has all those of a blob of 1 GiB twice over.
constexpr std::size_t most_indexed_chunks = std::size_t{1} << 18U;

}  // namespace

ChunkIndex::ChunkIndex(std::uint64_t bytes)
    : keep_one_in_((bytes / average_chunk_bytes / (most_indexed_chunks / 2)) + 1) {}

void ChunkIndex::add(const std::vector<Chunk>& chunks) {
  for (const Chunk& chunk : chunks) {
    const bool repeats = !chunks_.empty() && chunks_.back().fingerprint == chunk.fingerprint;
    if (chunk.fingerprint % keep_one_in_ == 0 && !repeats && chunks_.size() < most_indexed_chunks) {
      chunks_.push_back(chunk);
    }
  }
}

void ChunkIndex::sort() { std::ranges::stable_sort(chunks_, {}, &Chunk::fingerprint); }

std::optional<std::uint64_t> ChunkIndex::find(std::uint64_t fingerprint) const {
  const auto found = std::ranges::lower_bound(chunks_, fingerprint, {}, &Chunk::fingerprint);
  if (found == chunks_.end() || found->fingerprint != fingerprint) {
    return std::nullopt;
  }
  return found->offset;
}

}  // namespace driftless

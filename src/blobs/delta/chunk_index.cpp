#include "blobs/delta/chunk_index.h"

#include <algorithm>

namespace driftless {
ChunkIndex::ChunkIndex(std::uint64_t bytes)
    : keep_one_in_((bytes / average_chunk_bytes / (limits::indexed_chunks / 2)) + 1) {}

void ChunkIndex::add(const std::vector<Chunk>& chunks) {
  for (const Chunk& chunk : chunks) {
    const bool repeats = !chunks_.empty() && chunks_.back().fingerprint == chunk.fingerprint;
    if (chunk.fingerprint % keep_one_in_ == 0 && !repeats &&
        chunks_.size() < limits::indexed_chunks) {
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

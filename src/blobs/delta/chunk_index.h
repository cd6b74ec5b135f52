#pragma once

#include <optional>
#include <vector>

#include "blobs/delta/chunks.h"

namespace driftless {

/// Finds a blob's chunks by their fingerprints. For a very large blob it keeps only a sample, which
/// serves nearly as well, since one chunk tells where all the bytes around it have moved.
class ChunkIndex {
 public:
  /// `bytes` is how much of the blob will be added.
  explicit ChunkIndex(std::uint64_t bytes);

  void add(const std::vector<Chunk>& chunks);
  /// Must come after the last `add`, and before the first `find`.
  void sort();
  /// Returns the offset of the first chunk with this fingerprint.
  [[nodiscard]] std::optional<std::uint64_t> find(std::uint64_t fingerprint) const;

 private:
  std::uint64_t keep_one_in_;
  std::vector<Chunk> chunks_;
};

}  // namespace driftless

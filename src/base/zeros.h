// Finds the zeros in a file's bytes, so that they can be left out as holes.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace driftless {

/// File systems make holes of whole blocks, which are nearly always of this size.
constexpr std::uint64_t hole_bytes = 4 * kib;

inline bool is_zeros(ByteView bytes) {
  return bytes.empty() ||
         (bytes[0] == '\0' && bytes.substr(1) == bytes.substr(0, bytes.size() - 1));
}

/// Bytes that are either all zeros, or have no block that is.
struct ByteRun {
  ByteView bytes;
  bool zeros = false;
};

/// Returns the longest run at the start of `bytes`, which lie at `offset` in their file.
inline ByteRun first_run(std::uint64_t offset, ByteView bytes) {
  std::size_t end = hole_bytes - (offset % hole_bytes);
  const bool zeros = is_zeros(bytes.substr(0, end));
  while (end < bytes.size() && is_zeros(bytes.substr(end, hole_bytes)) == zeros) {
    end += hole_bytes;
  }
  return {bytes.substr(0, end), zeros};
}

}  // namespace driftless

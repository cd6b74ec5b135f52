#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/crypto.h"

namespace driftless {

/// A tail is kept in memory. For a longer one, the whole new version is written.
constexpr std::uint64_t most_tail_bytes = 16 * mib;

/// The verified end of a blob that is not held. Up to `offset`, the blob is the same as an older
/// version that a folder has lent, so that folder can make the blob from its file and this.
struct Tail {
  Digest hash;
  std::uint64_t offset = 0;
  Bytes bytes;
};

}  // namespace driftless

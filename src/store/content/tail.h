#pragma once

#include <cstdint>

#include "base/bytes.h"
#include "base/crypto.h"

namespace driftless {

/// The verified end of a blob that is not held. Up to `offset`, the blob is the same as an older
/// version that a folder has lent, so that folder can make the blob from its file and this.
struct Tail {
  Digest hash;
  std::uint64_t offset = 0;
  Bytes bytes;
};

}  // namespace driftless

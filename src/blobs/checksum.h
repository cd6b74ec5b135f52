// Checksums for small records that a crash may leave half written.
#pragma once

#include <optional>

#include "base/crypto.h"

namespace driftless {

inline Bytes with_checksum(ByteView record) { return Bytes(blake3(record).bytes()).append(record); }

/// Returns the record, if it is whole.
inline std::optional<ByteView> without_checksum(ByteView stored) {
  if (stored.size() < Digest::size) {
    return std::nullopt;
  }
  const ByteView record = stored.substr(Digest::size);
  return stored.starts_with(blake3(record).bytes()) ? std::optional(record) : std::nullopt;
}

}  // namespace driftless

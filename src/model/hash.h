#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "base/codec.h"
#include "base/crypto.h"

namespace driftless {

/// The values are stored and sent.
enum class HashKind : std::uint8_t { blake3 = 0, sha256 = 1, blake2b256 = 2 };

/// Takes "blake3", "sha2-256" or "blake2b-256". Anything else is `invalid`.
HashKind parse_hash_kind(std::string_view name);

/// A multihash: a blob's identity, whatever codec a reference to it names.
struct Hash {
  HashKind kind = HashKind::blake3;
  Digest digest;

  static Hash of(HashKind kind, ByteView bytes);

  /// Writes the digest and then the kind, in 33 bytes. The first few of them make a short id.
  void encode(Encoder& out) const;
  static Hash decode(Decoder& in);
  [[nodiscard]] Bytes encoded() const;
  static Hash from_bytes(ByteView encoded);

  friend auto operator<=>(const Hash&, const Hash&) = default;
};

}  // namespace driftless

template <>
struct std::hash<driftless::Hash> {
  std::size_t operator()(const driftless::Hash& value) const noexcept {
    return std::hash<driftless::Digest>{}(value.digest);
  }
};

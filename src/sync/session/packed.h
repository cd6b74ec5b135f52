// Lists that travel packed into one `bytes` field.
#pragma once

#include <cstdint>
#include <vector>

#include "model/hash.h"
#include "model/key.h"

namespace driftless {

/// Refuses more than `limits::ask_page`.
std::vector<Hash> unpack_hashes(ByteView packed);

Bytes pack_ranges(const Ranges& ranges);
Ranges unpack_ranges(ByteView packed);

/// A provider's claim that it holds a blob. A wrong match of the short id costs one request.
struct Holding {
  static constexpr std::size_t id_bytes = 8;
  ByteView short_id;
  std::uint64_t size = 0;
};

void pack_holding(Bytes& packed, const Hash& hash, std::uint64_t size);
/// The result borrows from `packed`.
std::vector<Holding> unpack_holdings(ByteView packed);

}  // namespace driftless

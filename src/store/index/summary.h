#pragma once

#include <array>
#include <cstdint>

#include "base/crypto.h"

namespace driftless {

/// Counts and an LtHash sum over a set of entries. Summaries add and subtract, with wraparound,
/// so one also serves as the difference between two.
struct Summary {
  static constexpr std::size_t lanes = 1024;

  std::uint64_t entries = 0;
  std::uint64_t keys = 0;  ///< Those whose winner is not a tombstone.
  std::uint64_t conflicts = 0;
  alignas(32) std::array<std::uint16_t, lanes> sum{};

  void add(const EntryId& id);
  void remove(const EntryId& id);
  Summary& operator+=(const Summary& other);
  Summary& operator-=(const Summary& other);

  /// Returns a hash of the salt, the count of entries and the sum.
  [[nodiscard]] Digest fingerprint(const Digest& salt = {}) const;

  [[nodiscard]] Bytes encode() const;
  static Summary decode(ByteView bytes);

  friend bool operator==(const Summary&, const Summary&) = default;
};

}  // namespace driftless

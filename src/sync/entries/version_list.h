#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "base/clock.h"
#include "base/codec.h"

namespace driftless {

/// Says enough of an entry for a peer to guess which of its own entries this one replaces.
struct Version {
  std::uint16_t slot_tag = 0;  ///< Part of a hash of the writer and the key.
  Timestamp timestamp = 0;
  std::uint64_t id = 0;  ///< The short id.

  friend auto operator<=>(const Version&, const Version&) = default;
};

/// The versions that one side has in a range.
class VersionList {
 public:
  VersionList() = default;
  explicit VersionList(std::vector<Version> versions);

  [[nodiscard]] std::set<std::uint64_t> ids() const;
  /// Returns the id of the newest version with this tag, if that is later than `timestamp`.
  [[nodiscard]] std::optional<std::uint64_t> later_than(std::uint16_t slot_tag,
                                                        Timestamp timestamp) const;

  void encode(Encoder& out) const;
  static VersionList decode(Decoder& in);

 private:
  std::vector<Version> versions_;  ///< Sorted.
};

}  // namespace driftless

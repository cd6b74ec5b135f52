#pragma once

#include <cstdint>
#include <vector>

#include "model/hash.h"
#include "store/rows.h"

namespace driftless {

/// What a node wants of a space.
struct Interests {
  NodeId node;
  /// Fresh for each inventory, so that no two ids can be made to collide, or do so twice.
  Digest salt;
  Ranges follows = {key_space()};
  Ranges selects = {key_space()};
  CodecSet links = all_codecs;

  [[nodiscard]] Bytes encode() const;
  static Interests decode(ByteView bytes);
};

/// What another node has of a space, by salted short ids. An empty one has nothing and wants all.
class Inventory {
 public:
  Inventory() = default;
  /// Reads what `export_inventory` wrote.
  Inventory(ByteView file, const SpaceId& space);

  [[nodiscard]] const Interests& interests() const { return interests_; }
  /// `id` is the bytes of an entry's or a record's id, or an encoded hash.
  [[nodiscard]] bool has(ByteView id) const;

 private:
  Interests interests_;
  std::vector<std::uint64_t> ids_;  ///< Sorted.
};

}  // namespace driftless

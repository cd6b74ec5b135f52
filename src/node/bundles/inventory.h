#pragma once

#include <cstdint>
#include <vector>

#include "driftless/node.h"
#include "model/hash.h"
#include "node/driver/driver.h"

namespace driftless {

/// What a node wants of a space.
struct Interests {
  NodeId node;
  /// Each inventory has a new salt, so nobody can plan a collision of ids and none happens twice.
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
  std::vector<std::uint64_t> ids_;  ///< They are sorted.
};

/// Writes what this node has of a space, and what it wants.
BundleInfo export_inventory(Driver& driver, SpaceId space, const Sink& sink,
                            const Patience& patience);

}  // namespace driftless

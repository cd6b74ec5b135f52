#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "base/crypto.h"

namespace driftless {

class Space;
class Store;

/// Finds the space that a knock's tag names. Tags differ on each connection, so it hashes every
/// space's id once for a connection, and keeps the results for the last few connections.
class TagIndex {
 public:
  explicit TagIndex(const Store& store) : store_(store) {}

  /// Returns null if no space has this tag under this binding.
  const Space* find(const Digest& binding, ByteView tag);
  /// Call this when a space is dropped. One that is added is noticed.
  void clear() { tables_.clear(); }

 private:
  struct Table {
    Digest binding;
    std::vector<std::pair<std::uint64_t, const Space*>> spaces;  ///< In the order of their tags.
  };

  const Table& table_for(const Digest& binding);

  const Store& store_;
  std::deque<Table> tables_;  ///< The newest first.
};

}  // namespace driftless

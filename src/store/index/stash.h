#pragma once

#include <vector>

#include "model/parcel.h"
#include "store/space_state.h"

namespace driftless {

/// Holds entries and records that arrived before the control record that they depend on.
class Stash {
 public:
  struct Item {
    Parcel parcel;
    Origin origin = local_origin;
  };

  explicit Stash(SpaceState& state) : state_(state) {}

  /// Returns false if the stash was full. It is then emptied, so that what will never be admitted
  /// cannot keep it full, and the caller must start a new comparison.
  bool put(const RecordId& awaited, const Item& item);
  std::vector<Item> take(const RecordId& awaited) {
    return take_range(starting_with(awaited.bytes()));
  }

 private:
  std::vector<Item> take_range(const Interval<Bytes>& range);

  SpaceState& state_;
};

}  // namespace driftless

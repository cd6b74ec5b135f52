#pragma once

#include <fmt/core.h>

#include "blobs/open.h"
#include "store/access/membership.h"
#include "store/index/entry_builder.h"

namespace driftless::bench {

/// The same keys as `entry_key` in rig.py.
inline std::string entry_key(std::uint64_t number) {
  return fmt::format("d{:05}/k{:08}", number / 1000, number);
}

/// A store with one space, and small entries to put in it.
class Sample {
 public:
  explicit Sample(Kv& kv)
      : store_(kv, *blobs_), space_(own_space(store_, "bench", random_.seed())) {}

  Space& space() { return space_; }
  Random& random() { return random_; }

  /// Sealed 32-byte values for the keys that `number_of` gives for 0 to `count`.
  template <class Numbering>
  Parcel parcel(std::uint64_t count, Numbering number_of) {
    EntryBuilder builder(space_, store_.authors().default_author());
    for (std::uint64_t i = 0; i < count; ++i) {
      builder.add(Draft::inline_value(entry_key(number_of(i)), random_.seed().hex().substr(32)));
    }
    return builder.seal();
  }

  void fill(std::uint64_t entries) {
    constexpr std::uint64_t batch = 1000;
    for (std::uint64_t first = 0; first < entries; first += batch) {
      space_.admit(parcel(batch, [&](std::uint64_t i) { return first + i; }), local_origin);
      space_.take_effects();
    }
  }

 private:
  Random random_{Seed()};
  std::unique_ptr<BlobStore> blobs_ = open_blobs(memory_disk());
  Store store_;
  Space& space_;
};

}  // namespace driftless::bench

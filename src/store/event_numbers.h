#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "store/kv/table.h"
#include "store/rows.h"

namespace driftless {

/// The numbers by which apps know the places in a space's feed. A number is a seq plus an offset,
/// and each epoch has a higher offset that follows the clock. So a store that is restored from a
/// backup does not use the numbers that it has lost, and can tell a reader who brings one.
class EventNumbers {
 public:
  /// The rows past `start` are numbered with `offset`, until the next run starts.
  struct Run {
    std::uint64_t offset = 0;
    Seq start = 0;
  };

  explicit EventNumbers(Table offsets) : offsets_(std::move(offsets)) {}

  [[nodiscard]] Run last() const { return run_at(UINT64_MAX); }
  [[nodiscard]] std::optional<Run> after(const Run& run) const;
  /// Returns the run that gave out `number` in a feed that ends at `end`, if any did.
  [[nodiscard]] std::optional<Run> find(std::uint64_t number, Seq end) const;

  /// Starts a run at the feed's `end`. `random` sets it apart even if the clock is wrong.
  void start_run(Seq end, Timestamp now, std::uint64_t random);
  /// Starts a run too, but makes every earlier number except zero unknown.
  void renumber(Seq end, Timestamp now, std::uint64_t random);

 private:
  [[nodiscard]] Run run_at(std::uint64_t number) const;
  [[nodiscard]] std::uint64_t next_offset(Seq end, Timestamp now, std::uint64_t random) const;

  Table offsets_;
};

}  // namespace driftless

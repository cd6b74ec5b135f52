#pragma once

#include <cstdint>

#include "base/clock.h"
#include "driftless/entries.h"

namespace driftless {

/// Applies a caller's `Patience` to one call. The `Patience` must outlive it.
class ProgressTracker {
 public:
  /// What a call without a timeout does when nothing happens.
  enum class Stall : std::uint8_t { give_up, endure };

  explicit ProgressTracker(const Patience& patience, Stall stall = Stall::give_up);

  /// Throws `cancelled` if the caller asks, and now and then tells it the progress.
  /// Never call it under a `StoreLock`.
  void check();
  /// Adds to the progress, and checks.
  void advance(std::uint64_t entries, std::uint64_t bytes);

  /// Takes a count that changes whenever a wait makes progress.
  void observe(std::uint64_t activity);
  /// Marks the start of a wait, so that the time before it does not count as a stall.
  void begin_wait() { active_ = steady_now(); }
  /// Returns when to stop waiting, unless there is more activity by then.
  [[nodiscard]] Instant deadline() const;

  [[nodiscard]] const std::stop_token& stop() const { return patience_.stop; }
  Progress& progress() { return progress_; }

 private:
  const Patience& patience_;
  Stall stall_;
  Instant timeout_;
  Instant active_;
  Instant next_report_;
  std::uint64_t activity_ = 0;
  Progress progress_;
};

}  // namespace driftless

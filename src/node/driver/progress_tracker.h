#pragma once

#include <cstdint>

#include "base/clock.h"
#include "driftless/entries.h"

namespace driftless {

/// Holds one call to its caller's `Patience`, which must outlive it.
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

  /// Takes a count that changes whenever a wait is getting somewhere.
  void observe(std::uint64_t activity);
  /// A wait begins: the time before it was no stall.
  void begin_wait() { active_ = steady_now(); }
  /// When to stop waiting, as things stand.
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

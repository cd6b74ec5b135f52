#include "node/driver/progress_tracker.h"

#include <utility>

#include "base/fail.h"
#include "base/limits.h"

namespace driftless {

ProgressTracker::ProgressTracker(const Patience& patience, Stall stall)
    : patience_(patience),
      stall_(stall),
      timeout_(deadline_after(patience.timeout)),
      active_(steady_now()),
      next_report_(active_) {}

void ProgressTracker::check() {
  if (patience_.stop.stop_requested()) {
    fail(ErrorCode::cancelled, "the call was cancelled");
  }
  if (patience_.on_progress && steady_now() >= next_report_) {
    patience_.on_progress(progress_);
    next_report_ = steady_now() + limits::progress_interval;
  }
}

void ProgressTracker::advance(std::uint64_t entries, std::uint64_t bytes) {
  progress_.entries += entries;
  progress_.bytes += bytes;
  check();
}

void ProgressTracker::observe(std::uint64_t activity) {
  if (std::exchange(activity_, activity) != activity) {
    active_ = steady_now();
  }
}

Instant ProgressTracker::deadline() const {
  return patience_.timeout || stall_ == Stall::endure ? timeout_ : active_ + limits::stall;
}

}  // namespace driftless

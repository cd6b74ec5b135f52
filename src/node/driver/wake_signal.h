#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>

#include "base/clock.h"

namespace driftless {

/// Wakes sleeping threads. A thread that reads `count` before it looks for work misses no signal.
class WakeSignal {
 public:
  void notify() {
    {
      const std::lock_guard guard(mutex_);
      ++count_;
    }
    changed_.notify_all();
  }

  std::uint64_t count() {
    const std::lock_guard guard(mutex_);
    return count_;
  }

  /// Returns once there have been more than `seen` signals, or at `until`, or on `stop`, or early.
  void sleep(std::uint64_t seen, Instant until, const std::stop_token& stop) {
    // `never` would overflow the clock's own unit.
    const Instant latest = steady_now() + std::chrono::hours(24);
    std::unique_lock guard(mutex_);
    changed_.wait_until(guard, stop, std::min(until, latest), [&] { return count_ != seen; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t count_ = 0;
};

}  // namespace driftless

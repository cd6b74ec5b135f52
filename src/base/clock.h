#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

namespace driftless {

using Duration = std::chrono::microseconds;
/// Monotonic time, for deadlines. The core is told it and never reads it.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;
/// Wall time in microseconds since 1970. It may be wrong, and may go back.
using Timestamp = std::uint64_t;

constexpr Instant never = Instant::max();

inline Instant steady_now() {
  return std::chrono::time_point_cast<Duration>(std::chrono::steady_clock::now());
}

/// Returns the time at which a timeout of any length ends, or `never` if there is no timeout.
inline Instant deadline_after(std::optional<std::chrono::milliseconds> timeout) {
  constexpr std::chrono::years longest(100);
  if (!timeout || *timeout > longest) {
    return never;
  }
  return steady_now() + std::max(*timeout, std::chrono::milliseconds(0));
}

inline Timestamp wall_now() {
  const auto since = std::chrono::system_clock::now().time_since_epoch();
  const auto micros = std::chrono::duration_cast<Duration>(since).count();
  return micros > 0 ? static_cast<Timestamp>(micros) : 0;
}

}  // namespace driftless

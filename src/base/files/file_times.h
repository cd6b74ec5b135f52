// A file's times, as the kernel has them and as nanoseconds since 1970.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <ratio>

namespace driftless {

/// A time that is too far off for 64 bits counts as about the farthest that fits.
inline std::int64_t nanoseconds_of(const timespec& time) {
  constexpr std::int64_t farthest = (INT64_MAX / std::nano::den) - 1;
  return (std::clamp<std::int64_t>(time.tv_sec, -farthest, farthest) * std::nano::den) +
         time.tv_nsec;
}

/// Returns the argument for `utimensat` that sets the mtime and leaves the access time alone.
inline std::array<timespec, 2> times_with_mtime(std::int64_t mtime_ns) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(mtime_ns));
  const std::int64_t rest = ((mtime_ns % std::nano::den) + std::nano::den) % std::nano::den;
  return {timespec{.tv_nsec = UTIME_OMIT}, timespec{seconds.count(), rest}};
}

}  // namespace driftless

// These classes limit and measure the rate of sending. Their callers pass in the time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/bytes.h"
#include "base/clock.h"

namespace driftless::net {

/// One socket call moves at most this much, which hides the call's cost and still fits in cache.
constexpr std::size_t chunk_bytes = 256 * kib;

/// A rate that streams share. Each stream moves at most a `quantum`, reports it to `pay`, and waits
/// until the time that `pay` returns. So all get an equal share.
class RateLimit {
 public:
  /// Sets the rate in bytes a second, or no limit for zero. A change ends any wait.
  void set(std::uint64_t rate) {
    if (rate != rate_) {
      *this = {};
      rate_ = rate;
    }
  }
  [[nodiscard]] std::uint64_t rate() const { return rate_; }

  /// Returns the bytes that the rate allows in about 20 ms.
  [[nodiscard]] std::size_t quantum() const {
    return rate_ == 0 ? chunk_bytes : std::clamp<std::uint64_t>(rate_ / 50, 256, chunk_bytes);
  }

  /// Counts bytes that were moved, and returns when the caller may move more.
  Instant pay(std::size_t bytes, Instant now) {
    if (rate_ == 0) {
      return now;
    }
    const std::uint64_t owed = (bytes * std::micro::den) + remainder_;
    remainder_ = owed % rate_;
    paid_until_ = std::max(paid_until_, now - burst) + Duration(owed / rate_);
    return paid_until_;
  }

 private:
  /// Unused time is credited up to this much, which makes up for late wake-ups.
  static constexpr Duration burst = std::chrono::milliseconds(100);

  std::uint64_t rate_ = 0;
  std::uint64_t remainder_ = 0;
  Instant paid_until_ = Instant::min();
};

/// Tells whether the link, and not a processor, holds a sender back: whether it has lately spent
/// longer waiting to send than a fast link would have needed for its bytes.
class LinkGauge {
 public:
  /// Below this many bytes a second, compressing all traffic takes under a sixth of a core.
  static constexpr std::uint64_t fast_rate = 50'000'000;

  void waited(Duration time) { lag_ = std::min(lag_ + time, 2 * slow_lag); }
  void sent(std::size_t bytes) {
    lag_ -= std::min(lag_, Duration(bytes * std::micro::den / fast_rate));
  }
  [[nodiscard]] bool slow() const { return lag_ > slow_lag; }

 private:
  static constexpr Duration slow_lag = std::chrono::milliseconds(50);

  Duration lag_{};
};

}  // namespace driftless::net

#pragma once

#include <cstdint>
#include <deque>

#include "base/bytes.h"
#include "base/clock.h"

namespace driftless::net {

/// Limits the bytes that are on their way over one connection, so that they do not pile up in
/// routers and in the peer's socket, where a small frame cannot overtake them. The window grows
/// while the round trip stays near the shortest one seen, and shrinks while it does not.
class SendWindow {
 public:
  /// The peer reports what it has read after this much.
  static constexpr std::uint64_t report_bytes = 64 * kib;

  void sent(std::uint64_t bytes, Instant now);
  /// Throws `corrupt` if that is more than was sent.
  void acknowledged(std::uint64_t bytes, Instant now);
  [[nodiscard]] bool is_open() const { return sent_ - acknowledged_ < size_; }

 private:
  /// The least size is more than the peer may leave unreported.
  static constexpr std::uint64_t least_size = 2 * report_bytes;
  static constexpr std::uint64_t most_size = 16 * mib;

  /// Says when the stream reached an offset.
  struct Mark {
    std::uint64_t offset = 0;
    Instant time;
  };

  void adapt(Duration round_trip, std::uint64_t bytes);

  std::uint64_t size_ = mib;
  std::uint64_t sent_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::deque<Mark> marks_;
  Duration shortest_ = Duration::max();
};

}  // namespace driftless::net

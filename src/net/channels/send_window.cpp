#include "net/channels/send_window.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"

namespace driftless::net {
namespace {

/// A round trip may always be this much longer, since threads are not scheduled more exactly.
constexpr Duration tolerated_delay = std::chrono::milliseconds(10);
/// Only a peer that never reports would need more marks.
constexpr std::size_t most_marks = 1024;

}  // namespace

// Only large frames are timed, because the peer may leave small ones unreported for any time.
void SendWindow::sent(std::uint64_t bytes, Instant now) {
  sent_ += bytes;
  if (bytes >= report_bytes / 4 && marks_.size() < most_marks) {
    marks_.push_back({sent_, now});
  }
}

void SendWindow::acknowledged(std::uint64_t bytes, Instant now) {
  if (bytes > sent_ - acknowledged_) {
    fail(ErrorCode::corrupt, "it reports more bytes than were sent");
  }
  acknowledged_ += bytes;
  std::optional<Instant> sent_at;
  for (; !marks_.empty() && marks_.front().offset <= acknowledged_; marks_.pop_front()) {
    sent_at = marks_.front().time;
  }
  if (sent_at) {
    adapt(now - *sent_at, bytes);
  }
}

void SendWindow::adapt(Duration round_trip, std::uint64_t bytes) {
  shortest_ = std::min(shortest_, round_trip);
  if (round_trip <= shortest_ + shortest_ / 2 + tolerated_delay) {
    size_ = std::min(size_ + bytes, most_size);
  } else if (size_ > least_size) {
    size_ -= std::min(size_ - least_size, bytes / 2);
  } else if (sent_ - acknowledged_ <= least_size) {
    // The delay is not this side's doing, so the path has changed or others keep it busy.
    shortest_ += (round_trip - shortest_) / 8;
  }
}

}  // namespace driftless::net

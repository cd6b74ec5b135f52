#include "net/inbox.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"

namespace driftless::net {
namespace {

/// The network's thread hears of what was taken after this much, so a small frame does not wake it.
constexpr std::size_t consumed_report_bytes = 256 * kib;

}  // namespace

Inbox::Inbox(std::function<void()> arrived, std::function<void()> emptied)
    : arrived_(std::move(arrived)), emptied_(std::move(emptied)) {}

std::size_t Inbox::weight(const WireEvent& event) {
  const auto* received = std::get_if<Received>(&event);
  return sizeof(event) + (received != nullptr ? received->frame.capacity() : 0);
}

std::size_t Inbox::room(ConnectionId id, std::size_t most) {
  const auto left = [](std::size_t limit, std::size_t used) {
    return limit - std::min(limit, used);
  };
  const std::scoped_lock lock(mutex_);
  const auto found = weights_.find(id);
  const std::size_t own = found == weights_.end() ? 0 : found->second;
  const std::size_t room = std::min(left(most, own), left(limits::inbox_bytes, total_weight_));
  refused_ = refused_ || room == 0;
  return room;
}

void Inbox::push(ConnectionId id, std::vector<WireEvent> events) {
  if (events.empty()) {
    return;
  }
  std::unique_lock lock(mutex_);
  const bool was_empty = events_.empty();
  std::size_t& own = weights_[id];
  for (WireEvent& event : events) {
    own += weight(event);
    total_weight_ += weight(event);
    events_.push_back(std::move(event));
  }
  lock.unlock();
  if (was_empty && arrived_) {
    arrived_();
  }
}

std::vector<WireEvent> Inbox::take() {
  std::unique_lock lock(mutex_);
  std::vector<WireEvent> events = std::exchange(events_, {});
  weights_.clear();
  consumed_weight_ += std::exchange(total_weight_, 0);
  for (const WireEvent& event : events) {
    if (const auto* received = std::get_if<Received>(&event)) {
      consumed_[received->id] += received->frame.size();
    }
  }
  const bool tell = std::exchange(refused_, false) || consumed_weight_ >= consumed_report_bytes;
  lock.unlock();
  if (tell) {
    emptied_();
  }
  return events;
}

std::unordered_map<ConnectionId, std::size_t> Inbox::take_consumed() {
  const std::scoped_lock lock(mutex_);
  consumed_weight_ = 0;
  return std::exchange(consumed_, {});
}

}  // namespace driftless::net

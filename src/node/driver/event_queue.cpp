#include "node/driver/event_queue.h"

#include <map>

#include "base/limits.h"

namespace driftless {
namespace {

/// Events are delivered for this long before the engine is polled and the lock is released.
constexpr std::chrono::milliseconds delivery_time{2};
/// This many of a connection's frames are prepared at once, which keeps as many cores busy.
constexpr std::size_t frames_prepared_ahead = 4;

std::size_t weight_of(const WireEvent& event) {
  const auto* received = std::get_if<Received>(&event);
  return sizeof(event) + (received != nullptr ? received->frame.size() : 0);
}

}  // namespace

bool EventQueue::has_room() const { return bytes_ < frames_prepared_ahead * limits::frame_bytes; }

void EventQueue::add(std::vector<WireEvent> events) {
  for (WireEvent& event : events) {
    bytes_ += weight_of(event);
    waiting_.push_back({std::move(event)});
  }
}

bool EventQueue::deliver(Engine& engine) {
  const Instant start = steady_now();
  std::map<ConnectionId, std::size_t> held;  // How many of a connection's events stay.
  for (auto each = waiting_.begin(); each != waiting_.end();) {
    const ConnectionId id = std::visit([](const auto& any) { return any.id; }, each->event);
    const auto found = held.find(id);
    const std::size_t behind = found == held.end() ? 0 : found->second;
    if (!each->preparation && behind < frames_prepared_ahead) {
      each->preparation = engine.prepare(each->event);
    }
    const bool is_checking =
        each->preparation && each->preparation->valid() && !each->preparation->ready();
    if (behind > 0 || is_checking) {
      ++held[id];
      ++each;
      continue;
    }
    WireEvent event = std::move(each->event);
    each = waiting_.erase(each);
    bytes_ -= weight_of(event);
    engine.handle(std::move(event), start);
    if (each != waiting_.end() && steady_now() - start >= delivery_time) {
      return true;
    }
  }
  return false;
}

}  // namespace driftless

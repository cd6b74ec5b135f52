// The bounded queue of events from the network's thread to the engine's.
#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "sync/wire_events.h"

namespace driftless::net {

/// Any thread may call any method.
class Inbox {
 public:
  /// `arrived` is called when the inbox stops being empty, and `emptied` when it is emptied after
  /// `room` has returned zero, or when `take_consumed` has much to return.
  Inbox(std::function<void()> arrived, std::function<void()> emptied);

  /// Returns the memory that an event takes.
  static std::size_t weight(const WireEvent& event);

  /// Returns the weight that a connection may still add, if it may have `most` in all. It may
  /// overshoot by one event.
  std::size_t room(ConnectionId id, std::size_t most);
  /// `id` is the connection that the events came from, whichever of its channels they name.
  void push(ConnectionId id, std::vector<WireEvent> events);
  std::vector<WireEvent> take();
  /// Returns the bytes of frames that have been taken since the last call, by the ids they named.
  std::unordered_map<ConnectionId, std::size_t> take_consumed();

 private:
  std::function<void()> arrived_;
  std::function<void()> emptied_;

  std::mutex mutex_;
  std::vector<WireEvent> events_;
  std::unordered_map<ConnectionId, std::size_t> weights_;
  std::size_t total_weight_ = 0;
  bool refused_ = false;
  std::unordered_map<ConnectionId, std::size_t> consumed_;
  std::size_t consumed_weight_ = 0;
};

}  // namespace driftless::net

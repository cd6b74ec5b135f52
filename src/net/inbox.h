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
  /// `room` has returned zero.
  Inbox(std::function<void()> arrived, std::function<void()> emptied);

  /// Returns the memory that an event takes.
  static std::size_t weight(const WireEvent& event);

  /// Returns the weight that a connection may still add. It may overshoot by one event.
  std::size_t room(ConnectionId id);
  void push(ConnectionId id, std::vector<WireEvent> events);
  void push(ConnectionId id, WireEvent event);
  std::vector<WireEvent> take();

 private:
  std::function<void()> arrived_;
  std::function<void()> emptied_;

  std::mutex mutex_;
  std::vector<WireEvent> events_;
  std::unordered_map<ConnectionId, std::size_t> weights_;
  std::size_t total_weight_ = 0;
  bool refused_ = false;
};

}  // namespace driftless::net

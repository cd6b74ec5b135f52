#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "driftless/spaces.h"
#include "sync/wire_events.h"

namespace driftless {

/// A transient event. The durable ones are in the feed.
struct TransientEvent {
  SpaceId space;
  Event event;
};

/// What the engine asks of its driver.
struct Output {
  std::vector<WireAction> actions;
  std::vector<TransientEvent> transient_events;
  Instant wake = never;
};

/// Where the engine's parts put their output until the next `poll` hands it over.
class Outbox {
 public:
  template <class Action>
  void act(Action action) {
    output_.actions.emplace_back(std::move(action));
  }
  void notify(const SpaceId& space, Event event) {
    output_.transient_events.push_back({space, std::move(event)});
  }
  /// A part that is waiting for a time says so at every poll.
  void wake_at(Instant when) { output_.wake = std::min(output_.wake, when); }
  /// Whether `when` has come; if not, asks to be woken then.
  bool is_due(Instant when, Instant now) {
    if (when > now) {
      wake_at(when);
    }
    return when <= now;
  }

  ConnectionId next_dial() { return last_dial_ += 2; }
  Output take() { return std::exchange(output_, {}); }

 private:
  Output output_;
  ConnectionId last_dial_ = 0;
};

}  // namespace driftless

#pragma once

#include <functional>
#include <memory>

#include "sim/simulator/timeline.h"

namespace driftless::sim {

/// Calls a function at the earliest of the times that it was given since the last call.
/// The function may destroy the alarm, which then calls nothing more.
class Alarm {
 public:
  Alarm(Timeline& timeline, std::function<void()> action)
      : timeline_(timeline), state_(std::make_shared<State>(State{std::move(action)})) {}

  void set_by(Instant when) {
    if (when >= state_->due) {
      return;
    }
    state_->due = when;
    timeline_.at(when, [weak = std::weak_ptr(state_), when] {
      if (const auto state = weak.lock(); state && state->due == when) {
        state->due = never;
        state->action();
      }
    });
  }

 private:
  struct State {
    std::function<void()> action;
    Instant due = never;
  };

  Timeline& timeline_;
  std::shared_ptr<State> state_;
};

}  // namespace driftless::sim

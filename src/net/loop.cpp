#include "net/loop.h"

#include <asio/steady_timer.hpp>
#include <mutex>
#include <thread>

namespace driftless::net {

struct Timer::State {
  explicit State(Loop& loop) : timer(loop) {}

  using Clock = std::chrono::steady_clock;
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer;
  /// Asio cannot cancel a wait that has expired and not yet run, so each checks its generation.
  std::uint64_t generation = 0;
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(loop)) {}

void Timer::at(Instant when, Task task) {
  state_->timer.expires_at(when);
  state_->timer.async_wait([weak = std::weak_ptr(state_), generation = ++state_->generation,
                            task = std::move(task)](const std::error_code&) {
    if (const auto state = weak.lock(); state && state->generation == generation) {
      task();
    }
  });
}

void Timer::cancel() {
  ++state_->generation;
  state_->timer.cancel();
}

struct BackgroundCall::State {
  std::mutex mutex;
  Loop* loop = nullptr;  ///< Null once the call is abandoned.
};

BackgroundCall::BackgroundCall(Loop& loop, std::function<Task()> work)
    : state_(std::make_shared<State>()) {
  state_->loop = &loop;
  std::thread([state = state_, work = std::move(work)] {
    Task done = work();
    const std::scoped_lock lock(state->mutex);
    if (state->loop != nullptr) {
      asio::post(*state->loop, [state, done = std::move(done)] {
        if (state->loop != nullptr) {
          done();
        }
      });
    }
  }).detach();
}

BackgroundCall::~BackgroundCall() {
  const std::scoped_lock lock(state_->mutex);
  state_->loop = nullptr;
}

}  // namespace driftless::net

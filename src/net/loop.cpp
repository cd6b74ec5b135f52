#include "net/loop.h"

#include <unistd.h>

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <mutex>
#include <thread>
#include <utility>

#include "base/fail.h"

namespace driftless::net {

// Naming the executor spares every wait a type-erased copy of it.
using Executor = asio::io_context::executor_type;

struct Loop::State {
  asio::io_context context{1};
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() = default;

void Loop::run() {
  const auto guard = asio::make_work_guard(state_->context);
  state_->context.run();
}

void Loop::stop() { state_->context.stop(); }
void Loop::post(Task task) { asio::post(state_->context, std::move(task)); }

struct Timer::State {
  explicit State(asio::io_context& context) : timer(context) {}

  using Clock = std::chrono::steady_clock;
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer;
  /// Asio cannot cancel a wait that has expired and not yet run, so each checks its generation.
  std::uint64_t generation = 0;
};

Timer::Timer(Loop& loop) : state_(std::make_shared<State>(loop.state_->context)) {}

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

struct AsyncDescriptor::State : std::enable_shared_from_this<State> {
  explicit State(asio::io_context& context) : stream(context) {}

  void wait(asio::posix::descriptor_base::wait_type type, Task& slot, Task task) {
    if (std::exchange(slot, std::move(task))) {
      return;
    }
    stream.async_wait(type, [weak = weak_from_this(), &slot](const std::error_code&) {
      if (!weak.expired()) {
        std::exchange(slot, nullptr)();
      }
    });
  }

  asio::posix::basic_stream_descriptor<Executor> stream;
  Task on_readable;
  Task on_writable;
};

AsyncDescriptor::AsyncDescriptor(Loop& loop, int fd)
    : state_(std::make_shared<State>(loop.state_->context)) {
  try {
    state_->stream.assign(fd);
  } catch (const std::system_error& error) {
    ::close(fd);
    fail(ErrorCode::failed, "cannot watch a socket: {}", error.code().message());
  }
}

int AsyncDescriptor::fd() const { return state_->stream.native_handle(); }

void AsyncDescriptor::when_readable(Task task) {
  state_->wait(asio::posix::descriptor_base::wait_read, state_->on_readable, std::move(task));
}

void AsyncDescriptor::when_writable(Task task) {
  state_->wait(asio::posix::descriptor_base::wait_write, state_->on_writable, std::move(task));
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
      state->loop->post([state, done = std::move(done)] {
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

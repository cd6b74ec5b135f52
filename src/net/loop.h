// The network thread's event loop, on Asio. No header that other modules use may include this one.
#pragma once

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/post.hpp>
#include <functional>
#include <memory>
#include <utility>

#include "base/clock.h"
#include "base/fail.h"

namespace driftless::net {

using Task = std::function<void()>;
using Loop = asio::io_context;
/// Naming the executor spares every wait a type-erased copy of it.
using Executor = Loop::executor_type;

/// Holds one task, which never runs once it is replaced or cancelled or the timer is destroyed.
/// A task may destroy its own timer.
class Timer {
 public:
  explicit Timer(Loop& loop);

  void at(Instant when, Task task);
  void after(Duration delay, Task task) { at(steady_now() + delay, std::move(task)); }
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Owns one of Asio's sockets or descriptors. It holds one task for each direction, which runs once
/// unless a new one replaces it. A task may destroy the object that it waited for.
template <class Object>
class Watched {
 public:
  /// Takes `fd` over, and closes it even if this throws. A socket needs its protocol too.
  Watched(Loop& loop, int fd, const auto&... protocol) : state_(std::make_shared<State>(loop)) {
    try {
      state_->object.assign(protocol..., fd);
      state_->object.non_blocking(true);
    } catch (const std::system_error& error) {
      if (!state_->object.is_open()) {
        ::close(fd);
      }
      fail(ErrorCode::failed, "cannot watch a socket: {}", error.code().message());
    }
  }
  Watched(Watched&&) noexcept = default;
  Watched& operator=(Watched&&) noexcept = default;

  Object* operator->() const { return &state_->object; }
  [[nodiscard]] int fd() const { return state_->object.native_handle(); }
  void when_readable(Task task) { wait(Object::wait_read, state_->on_readable, std::move(task)); }
  void when_writable(Task task) { wait(Object::wait_write, state_->on_writable, std::move(task)); }

 private:
  struct State {
    explicit State(Loop& loop) : object(loop) {}

    Object object;
    Task on_readable;
    Task on_writable;
  };

  void wait(typename Object::wait_type type, Task& slot, Task task) {
    if (!std::exchange(slot, std::move(task))) {
      state_->object.async_wait(type, [weak = std::weak_ptr(state_), &slot](std::error_code) {
        if (!weak.expired()) {
          std::exchange(slot, nullptr)();
        }
      });
    }
  }

  std::shared_ptr<State> state_;
};

using AsyncDescriptor = Watched<asio::posix::basic_stream_descriptor<Executor>>;

/// Runs a blocking call that cannot be cancelled, such as a DNS look-up, on a thread of its own,
/// so that it delays neither the loop nor the program's exit. `work` must own all that it uses,
/// and must not throw. The task that it returns runs on the loop, unless the call has been
/// destroyed by then.
class BackgroundCall {
 public:
  BackgroundCall(Loop& loop, std::function<Task()> work);
  ~BackgroundCall();
  BackgroundCall(const BackgroundCall&) = delete;
  BackgroundCall& operator=(const BackgroundCall&) = delete;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace driftless::net

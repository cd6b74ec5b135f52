// The network thread's event loop. Asio is behind it, and in no other file.
#pragma once

#include <functional>
#include <memory>

#include "base/clock.h"

namespace driftless::net {

using Task = std::function<void()>;

/// Runs tasks on the thread that calls `run`. Only `post` may be called from other threads.
class Loop {
 public:
  Loop();
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  /// Returns after `stop`.
  void run();
  void stop();
  void post(Task task);

 private:
  friend class Timer;
  friend class AsyncDescriptor;
  struct State;
  std::unique_ptr<State> state_;
};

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

/// Owns a non-blocking file descriptor. It holds one task for each direction, which runs once; a
/// new one replaces it. A task may destroy its own descriptor.
class AsyncDescriptor {
 public:
  /// Takes `fd` over, and closes it even if this throws.
  AsyncDescriptor(Loop& loop, int fd);
  AsyncDescriptor(AsyncDescriptor&&) = default;
  AsyncDescriptor& operator=(AsyncDescriptor&&) = default;

  [[nodiscard]] int fd() const;
  void when_readable(Task task);
  void when_writable(Task task);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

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

#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "sync/job.h"

namespace driftless {

/// Runs the engine's jobs on threads that it starts as they are needed. Each space has a queue and
/// only a few threads, so that jobs which hang in one space keep no other waiting. Any thread may
/// call it.
class WorkerPool {
 public:
  /// A worker calls `on_finished` when `take_finished` comes to have something. It must be quick.
  explicit WorkerPool(std::function<void()> on_finished);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() { stop(); }

  void start(std::vector<JobPtr> jobs);
  std::vector<JobPtr> take_finished();
  /// Waits for the jobs that are running. The others never run.
  void stop();

 private:
  using QueueId = std::optional<SpaceId>;
  struct Queue {
    std::deque<JobPtr> waiting;
    std::size_t running = 0;
  };

  void work();
  // These need the mutex.
  /// Moves the jobs that may run now from their queue to `runnable_`, and returns how many.
  std::size_t release(const QueueId& id);
  void add_threads();

  const std::function<void()> on_finished_;
  const std::size_t threads_per_space_;

  std::mutex mutex_;  ///< It guards the rest.
  std::condition_variable changed_;
  std::map<QueueId, Queue> queues_;  ///< A job counts as running once it is in `runnable_`.
  std::deque<JobPtr> runnable_;
  std::size_t running_ = 0;
  std::vector<JobPtr> finished_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace driftless

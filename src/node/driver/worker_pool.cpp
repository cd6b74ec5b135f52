#include "node/driver/worker_pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/limits.h"
#include "base/log.h"

namespace driftless {
namespace {

/// A space may use each core, up to this many, and two more threads that wait for the disk.
constexpr unsigned most_cores_per_space = 8;

}  // namespace

WorkerPool::WorkerPool(std::function<void()> on_finished)
    : on_finished_(std::move(on_finished)),
      threads_per_space_(std::clamp(std::thread::hardware_concurrency(), 1U, most_cores_per_space) +
                         2) {}

void WorkerPool::start(std::vector<JobPtr> jobs) {
  std::size_t released = 0;
  {
    const std::scoped_lock lock(mutex_);
    for (JobPtr& job : jobs) {
      const QueueId id = job->space();
      queues_[id].waiting.push_back(std::move(job));
      released += release(id);
    }
    add_threads();
  }
  for (; released > 0; --released) {
    changed_.notify_one();
  }
}

std::size_t WorkerPool::release(const QueueId& id) {
  Queue& queue = queues_.at(id);
  const auto has_thread = [&] {
    return queue.running < (running_ < limits::workers / 2 ? threads_per_space_ : 1);
  };
  std::size_t released = 0;
  for (; !queue.waiting.empty() && has_thread(); queue.waiting.pop_front()) {
    runnable_.push_back(std::move(queue.waiting.front()));
    ++queue.running;
    ++running_;
    ++released;
  }
  if (queue.running == 0) {
    queues_.erase(id);
  }
  return released;
}

void WorkerPool::add_threads() {
  try {
    while (!stopping_ && threads_.size() < std::min(running_, limits::workers)) {
      threads_.emplace_back([this] { work(); });
    }
  } catch (const std::system_error& error) {
    log::warn("work waits, because no more threads can be started: {}", error.what());
  }
}

void WorkerPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !runnable_.empty(); });
    if (stopping_) {
      return;
    }
    JobPtr job = std::move(runnable_.front());
    runnable_.pop_front();
    lock.unlock();
    job->run();
    lock.lock();

    --queues_.at(job->space()).running;
    --running_;
    if (release(job->space()) > 1) {
      add_threads();
      changed_.notify_all();
    }
    finished_.push_back(std::move(job));
    if (finished_.size() == 1) {
      lock.unlock();
      on_finished_();
      lock.lock();
    }
  }
}

std::vector<JobPtr> WorkerPool::take_finished() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(finished_, {});
}

void WorkerPool::stop() {
  std::vector<std::thread> threads;
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    threads.swap(threads_);
  }
  changed_.notify_all();
  for (std::thread& thread : threads) {
    thread.join();
  }
}

}  // namespace driftless

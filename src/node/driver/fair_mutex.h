#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace driftless {

/// Serves threads in the order in which they came. `std::mutex` lets a thread that unlocks and
/// locks again keep the others out for as long as it has work.
class FairMutex {
 public:
  void lock() {
    std::unique_lock guard(mutex_);
    const std::uint64_t number = issued_++;
    called_.wait(guard, [&] { return serving_ == number; });
  }

  void unlock() {
    const std::lock_guard guard(mutex_);
    ++serving_;
    called_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable called_;
  std::uint64_t issued_ = 0;
  std::uint64_t serving_ = 0;
};

}  // namespace driftless

#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "driftless/ids.h"
#include "node/driver/wake_signal.h"

namespace driftless {

/// Wakes the callers that wait for something in a space. Any thread may call it.
class SpaceSignals {
 public:
  /// Returns a signal that the space's next `notify` raises. Its count is zero until then.
  std::shared_ptr<WakeSignal> next(const SpaceId& space) {
    const std::scoped_lock lock(mutex_);
    std::weak_ptr<WakeSignal>& known = signals_[space];
    auto signal = known.lock();
    if (!signal) {
      known = signal = std::make_shared<WakeSignal>();
    }
    return signal;
  }

  void notify(const SpaceId& space) {
    std::unique_lock lock(mutex_);
    const auto awaited = signals_.extract(space);
    lock.unlock();
    if (const auto signal = awaited ? awaited.mapped().lock() : nullptr) {
      signal->notify();
    }
  }

 private:
  std::mutex mutex_;
  std::map<SpaceId, std::weak_ptr<WakeSignal>> signals_;  ///< The callers that wait own them.
};

}  // namespace driftless

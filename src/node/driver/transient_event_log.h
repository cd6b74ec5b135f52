#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>

#include "base/limits.h"
#include "store/rows.h"
#include "sync/output.h"

namespace driftless {

/// Keeps and numbers the newest transient events of all spaces, for subscriptions to read.
class TransientEventLog {
 public:
  struct Posted {
    TransientEvent transient_event;
    Seq after = 0;  ///< Where the space's feed ended at the time.
  };

  void post(TransientEvent transient_event, Seq after) {
    posted_.push_back({std::move(transient_event), after});
    if (posted_.size() > limits::transient_events) {
      posted_.pop_front();
      ++first_;
    }
  }

  /// Returns the number that the next event will have.
  [[nodiscard]] std::uint64_t end() const { return first_ + posted_.size(); }

  /// Moves `number` on to the space's next event that is still here, and returns it, if any.
  const Posted* seek(const SpaceId& space, std::uint64_t& number) const {
    for (number = std::max(number, first_); number < end(); ++number) {
      if (const Posted& posted = posted_[number - first_]; posted.transient_event.space == space) {
        return &posted;
      }
    }
    return nullptr;
  }

 private:
  std::deque<Posted> posted_;
  std::uint64_t first_ = 0;
};

}  // namespace driftless

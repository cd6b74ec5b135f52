#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "driftless/ids.h"

namespace driftless {

/// Says when each space is next to be polled. A space that waits for no time is not in it.
class PollSchedule {
 public:
  /// Replaces the space's time. `never` removes it.
  void set(const SpaceId& space, Instant when);
  /// Returns the earliest time of all.
  [[nodiscard]] Instant next() const { return order_.empty() ? never : order_.begin()->first; }
  /// Returns up to `most` spaces whose time has come, those that have waited longest first.
  [[nodiscard]] std::vector<SpaceId> due(Instant now, std::size_t most) const;

 private:
  std::map<SpaceId, Instant> times_;
  std::set<std::pair<Instant, SpaceId>> order_;
};

}  // namespace driftless

#include "sync/poll_schedule.h"

namespace driftless {

void PollSchedule::set(const SpaceId& space, Instant when) {
  if (const auto old = times_.extract(space)) {
    order_.erase({old.mapped(), space});
  }
  if (when != never) {
    times_.emplace(space, when);
    order_.emplace(when, space);
  }
}

std::vector<SpaceId> PollSchedule::due(Instant now, std::size_t most) const {
  std::vector<SpaceId> spaces;
  for (const auto& [when, space] : order_) {
    if (when > now || spaces.size() == most) {
      break;
    }
    spaces.push_back(space);
  }
  return spaces;
}

}  // namespace driftless

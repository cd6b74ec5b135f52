#include "store/content/reachability.h"

#include "base/limits.h"

namespace driftless {

bool Reachability::leads_to(const ContentTracker& content, const Hash& hash,
                            std::uint64_t version) {
  if (std::exchange(version_, version) != version ||
      unreached_.size() > limits::reachability_memory) {
    unreached_ = {};
  }
  if (reached_.contains(hash)) {
    return true;
  }
  return unreached_.insert(hash).second && search(content, hash);
}

bool Reachability::search(const ContentTracker& content, const Hash& hash) {
  struct Step {
    Hash hash;
    std::size_t from = 0;
  };
  std::vector<Step> steps = {{hash}};
  for (std::size_t at = 0; at < steps.size(); ++at) {
    bool found = false;
    content.referrers(Hash(steps[at].hash), [&](const Referrer& referrer) {
      found = referrer.block ? reached_.contains(referrer.block->hash)
                             : ranges_.contains(referrer.position);
      if (!found && referrer.block && unreached_.insert(referrer.block->hash).second) {
        steps.push_back({referrer.block->hash, at});
      }
      return !found;
    });
    if (found) {
      for (const Step& step : steps) {
        unreached_.erase(step.hash);
      }
      if (reached_.size() > limits::reachability_memory) {
        reached_ = {};
      }
      // Only the near end of a long path is remembered, since the next question is likely there.
      for (std::size_t on_path = at; on_path != 0; on_path = steps[on_path].from) {
        if (on_path < limits::reachability_memory / 4) {
          reached_.insert(steps[on_path].hash);
        }
      }
      reached_.insert(hash);
      return true;
    }
  }
  return false;
}

}  // namespace driftless

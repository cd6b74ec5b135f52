#pragma once

#include <unordered_set>

#include "store/content/content_tracker.h"

namespace driftless {

/// Tells whether some head within a set of ranges leads to a blob, by searching up through
/// referrers. It remembers its answers, so it searches a deep graph only once.
class Reachability {
 public:
  explicit Reachability(Ranges ranges = {}) : ranges_(std::move(ranges)) {}

  /// `version` must change whenever references may have been added.
  bool leads_to(const ContentTracker& content, const Hash& hash, std::uint64_t version);

 private:
  bool search(const ContentTracker& content, const Hash& hash);

  Ranges ranges_;
  std::unordered_set<Hash> reached_;
  std::unordered_set<Hash> unreached_;
  std::uint64_t version_ = 0;
};

}  // namespace driftless

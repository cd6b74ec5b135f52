#include "node/dag/link_traversal.h"

#include <algorithm>

namespace driftless {

void LinkTraversal::advance(const ContentTracker& content) {
  std::vector<Cid> targets = content.targets(current());
  ahead_.pop_back();
  std::ranges::reverse(targets);  // The first link must leave the stack first.
  for (const Cid& target : targets) {
    if ((followed_ & codec_bit(target.codec)) != 0 && met_.insert(target).second) {
      ahead_.push_back(target);
    }
  }
}

std::optional<Cid> LinkTraversal::seek_want(const ContentTracker& content) {
  for (; !done(); advance(content)) {
    if (content.find(current().hash).want != 0) {
      return current();
    }
  }
  return std::nullopt;
}

}  // namespace driftless

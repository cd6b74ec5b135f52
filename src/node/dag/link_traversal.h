#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "store/space.h"

namespace driftless {

/// Goes through all that some roots link to, each block before its targets. It reads rows only, so
/// its CIDs have counted codecs, and it may be carried from one store lock to the next.
class LinkTraversal {
 public:
  /// Only links to the codecs in `followed` are taken.
  explicit LinkTraversal(CodecSet followed = all_codecs) : followed_(followed) {}

  void add_root(const Cid& root) { ahead_.push_back(root); }
  [[nodiscard]] bool done() const { return ahead_.empty(); }
  /// Returns the block that the walk is at.
  [[nodiscard]] const Cid& current() const { return ahead_.back(); }
  /// Moves on, to the current block's targets if they are known.
  void advance(const ContentTracker& content);

  /// Moves on to the first block that is wanted, and stays there.
  std::optional<Cid> seek_want(const ContentTracker& content);

 private:
  CodecSet followed_;
  std::vector<Cid> ahead_;
  std::set<Cid> met_;  ///< It has only link targets, so roots without links cost no memory.
};

}  // namespace driftless

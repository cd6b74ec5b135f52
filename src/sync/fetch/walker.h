#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "sync/fetch/remote_provider.h"

namespace driftless {

/// The asking side of a space's walks, one at a time. A walk from where the last one stopped gets
/// a budget in proportion to how much of the last was of use; any other gets none. So a long
/// history takes a few round trips, and one new block costs one block.
class Walker {
 public:
  struct Root {
    Cid block;
    std::optional<Hash> basis;
  };

  void start(RemoteProvider& provider, const std::vector<Root>& roots);
  /// Whether `provider`'s walk may lead to this block next.
  [[nodiscard]] bool awaits(const RemoteProvider& provider, const Hash& hash) const {
    return &provider == provider_ && expected_.contains(hash);
  }
  /// Takes note of a verified block. Returns whether the walk was to lead to it.
  bool expects(const RemoteProvider& provider, const Hash& hash, ByteView bytes);
  /// Ends the walk, or stops waiting for it. Does nothing if the walk is not `provider`'s.
  void end(const RemoteProvider& provider);

  [[nodiscard]] bool active() const { return provider_ != nullptr; }
  /// Wants above this have arisen during the walk, and may be on their way without being asked for.
  [[nodiscard]] WantNumber ceiling() const { return active() ? ceiling_ : UINT64_MAX; }

 private:
  const RemoteProvider* provider_ = nullptr;
  WantNumber ceiling_ = 0;
  std::map<Hash, Codec> expected_;  ///< After a walk, where it stopped.
  std::set<Hash> stops_;
  std::uint64_t received_ = 0;
  std::uint64_t useful_ = 0;
};

}  // namespace driftless

#pragma once

#include <deque>
#include <string>
#include <unordered_set>

#include "model/ipld/car.h"
#include "node/driver/progress_tracker.h"
#include "node/entries/staging.h"

namespace driftless {

/// Stores a CAR file's blocks, and finds the CID that a key must point at to keep them.
/// A node frees the blocks that no key leads to, so it also counts those that would go.
class CarImport {
 public:
  /// Reads the header. `tracker` must outlive it.
  CarImport(Driver& driver, const SpaceId& space, const Source& source, ProgressTracker& tracker)
      : driver_(driver), space_(space), tracker_(tracker), car_(source), staging_(driver, space) {}

  /// `root` is as for `Node::import_car`.
  DagInfo run(const std::string& root);

 private:
  /// What would become of the file's blocks under one root.
  struct Survey {
    std::uint64_t missing = 0;     ///< These are linked to, but are not here.
    std::uint64_t unfollowed = 0;  ///< Only links that nodes do not follow reach these.
    std::uint64_t unlinked = 0;    ///< No link reaches these.
    /// A codec on the way whose links, if it has any, cannot be read.
    std::optional<Codec> unknown_codec;
  };
  struct Reachable {
    std::unordered_set<Hash> kept;
    std::uint64_t missing = 0;
  };

  void store_blocks();
  Cid root_for_all();
  Reachable reachable_from(std::span<const Cid> roots);
  Survey survey(const Cid& root);
  static void require_whole_dag(const Cid& root, const Survey& survey);

  Driver& driver_;
  SpaceId space_;
  ProgressTracker& tracker_;
  CarReader car_;
  Staging staging_;
  std::deque<Cid> blocks_;
  bool has_unfollowed_links_ = false;
};

}  // namespace driftless

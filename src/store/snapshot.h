#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "store/content/file_leases.h"
#include "store/store.h"

namespace driftless {

/// The store as it was at one moment: with every commit that had returned, and no part of any
/// other. It stays so whatever is then written, dropped or collected.
///
/// Any thread may take one while another is using the store, and neither waits for the other. It
/// has a `Store` and `Space`s of its own, which are only for reading and for the thread that took
/// it. It must not outlive the live store.
class Snapshot {
 public:
  enum class Of : std::uint8_t {
    rows,            ///< No blob may be opened from it.
    rows_and_blobs,  ///< No blob file is deleted while it lives, so it should be brief.
  };

  explicit Snapshot(Store& live, Of what = Of::rows);
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;
  ~Snapshot();

  /// Throws `not_found` if the space was not there, or has been dropped before the first call.
  const Space& space(const SpaceId& id);
  /// Does the same, and reads every control record instead of trusting their sum.
  std::unique_ptr<const Space> space_for_audit(const SpaceId& id);
  /// Gives the node's own rows. It lists no spaces.
  Store& store() { return store_; }

 private:
  std::pair<SpaceNumber, SpaceConfig> find(const SpaceId& id);

  Store& live_;
  std::unique_ptr<FileLeases::Lease> lease_;
  std::unique_ptr<Kv> rows_;
  Store store_;
  std::map<SpaceId, Space> spaces_;
};

}  // namespace driftless

// Checks of the store that share none of the incremental code. They cost O(data), so they run
// only on demand and in tests.
#pragma once

#include <string>
#include <vector>

#include "store/store.h"

namespace driftless {

/// Recomputes all that is derived in a space from its entries, records and blobs, having finished
/// its queued work. Returns a line for each difference. With `repair`, also puts the rows right.
std::vector<std::string> verify_rows(Space& space, bool repair);

/// Compares as `verify_rows` does, and changes nothing, so the space may be a snapshot's. It must
/// have no work queued.
std::vector<std::string> check_rows(const Space& space);

/// Whether a space's totals in memory agree with those in its row.
bool are_stored(Totals in_memory, const Totals& stored);

/// Puts a space's rows right without trusting its queues, and makes every cursor void.
void rebuild_rows(Space& space);

/// Makes a sound store of the rows that were saved from a damaged database. Returns a line for each
/// loss beyond the unreadable rows themselves.
std::vector<std::string> mend_salvaged_rows(Kv& kv, BlobStore& blobs);

/// Does what `verify_rows` does for the accounts of blob files, which all spaces share.
std::vector<std::string> verify_files(Store& store, bool repair);

/// Returns up to `limit` held blobs, pinned, in order of hash from just past `after`.
std::vector<StoredBlob> held_blobs(const Space& space, const std::optional<Hash>& after,
                                   std::size_t limit);

/// Rehashes a blob. It touches no row, so it needs no lock. `Space::drop` is the repair.
bool is_intact(BlobStore& blobs, const StoredBlob& blob);

}  // namespace driftless

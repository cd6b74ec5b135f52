#pragma once

#include <mutex>
#include <optional>

#include "blobs/blob_store.h"
#include "blobs/delta/chunk_index.h"

namespace driftless {

/// Fills in a download from its *basis*, which is an older version of the blob. It guesses where in
/// the basis each group is, and the download keeps the guesses that have the right hash. So a false
/// hint or a damaged basis only gives less.
///
/// Outlines come first, then `index_more` until it returns false, and then hints. Any thread may
/// call it, and the work of each call is bounded.
class Delta {
 public:
  /// `size` is that of the new version.
  Delta(BlobStore& blobs, std::uint64_t size, StoredBlob basis);

  /// Returns the basis's last whole group.
  [[nodiscard]] GroupRange last_group() const;
  /// Takes an outline of `last_group`, and reads only hashes. Throws `corrupt` if it is wrong.
  void probe(Partial& partial, ByteView outline);
  /// Whether `probe` has shown that the two versions are the same up to the end of that group.
  [[nodiscard]] bool starts_with_basis() const;

  /// Copies each of the groups that the basis has as far from its start, or as far from its end.
  /// That finds all that surrounds one edit. Throws `corrupt` if the outline is wrong.
  void add_outline(Partial& partial, GroupRange groups, ByteView outline);
  /// Returns how much of the basis the outlines have not used. Hints can find only those bytes.
  [[nodiscard]] std::uint64_t unused_bytes() const;
  /// Cuts some of those bytes into chunks. Returns whether any are left.
  bool index_more();
  /// Copies those of the groups that the hints lead to. Their outline must have been added.
  void add_hints(Partial& partial, GroupRange groups, ByteView hints);

 private:
  /// What to add to a byte's offset in the new version, to get its offset in the basis.
  using Shift = std::int64_t;
  /// A chunk of the new version that the basis has too.
  struct Match {
    std::uint64_t offset = 0;
    Shift shift = 0;
  };

  [[nodiscard]] std::vector<Match> matches_in(GroupRange groups, ByteView hints) const;
  [[nodiscard]] std::vector<Shift> shifts_near(GroupRange groups,
                                               const std::vector<Match>& matches) const;
  /// Tries each shift on those of `groups` that are still missing.
  void copy(Partial& partial, GroupRange groups, const std::vector<Shift>& shifts);
  Groups copy(Partial& partial, GroupRange groups, Shift shift);

  BlobStore& blobs_;
  std::uint64_t size_;
  StoredBlob basis_;

  mutable std::mutex mutex_;  ///< Guards the rest.
  bool starts_with_basis_ = false;
  Shift last_shift_ = 0;               ///< The one that last gave a group.
  IntervalSet<std::uint64_t> unused_;  ///< Bytes of the basis that are neither copied nor indexed.
  std::optional<ChunkIndex> index_;
};

}  // namespace driftless

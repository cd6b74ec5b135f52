#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "store/index/entry_builder.h"

namespace driftless {

/// The sealed entries for some drafts. They can be made from a snapshot, under no lock, and
/// admitted later if nothing that they were made from has changed.
class SignedBatch {
 public:
  /// Throws as `EntryBuilder::add` does.
  SignedBatch(const Space& space, const AuthorId& author, std::span<const Draft> drafts,
              bool skip_unchanged);

  /// Whether the space's records, its scopes and the keys of the same `drafts` are as they were.
  /// It reads only the feed rows that have been added since.
  [[nodiscard]] bool is_current(const Space& space, std::span<const Draft> drafts) const;

  Parcel take_parcel() { return std::move(parcel_); }
  [[nodiscard]] const AuthorId& author() const { return author_; }
  /// Returns how many of the drafts were not skipped.
  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  AuthorId author_;
  SpaceNumber space_;
  Cursor feed_end_;
  Ranges follows_;
  Parcel parcel_;
  std::uint64_t written_ = 0;
};

}  // namespace driftless

#pragma once

#include <functional>
#include <optional>

#include "store/index/fingerprint_tree.h"
#include "store/space_state.h"

namespace driftless {

/// A space's keys and control records in index order, and the fingerprint trees over them.
class Index {
 public:
  explicit Index(SpaceState& state);

  /// Returns a row without slots if the key was never written.
  [[nodiscard]] KeyRow row(ByteView position) const;
  [[nodiscard]] std::optional<RecordRow> record(ByteView position) const;
  /// Visits the keys in `range` until `visit` returns false.
  void scan(const Range& range, const std::function<bool(ByteView position, KeyRow& row)>& visit,
            Direction direction = Direction::forward) const;
  /// Visits keys or control records in the same way, without decoding them.
  void scan_encoded(const Range& range, const RowVisitor& visit) const;

  /// These take O(log N). A range holds keys or control records, never both.
  [[nodiscard]] Summary summary(const Range& range) const;
  [[nodiscard]] Summary summary(const Ranges& ranges) const;
  /// See `FingerprintTree::cuts`.
  [[nodiscard]] std::vector<Position> cuts(const Range& range, std::uint64_t entries,
                                           std::size_t ways) const;

  /// Writes a key's row, or erases it if it has no slots.
  void put(ByteView position, const KeyRow& row);
  /// Returns the summary to which this transaction's changes at `position` are to be added.
  Summary& change_at(ByteView position);
  void put_record(ByteView position, const RecordRow& row,
                  const std::optional<RecordRow>& replaced);
  void flush();

 private:
  [[nodiscard]] const FingerprintTree& tree_of(const Range& range) const {
    return is_control(range.begin) ? records_ : keys_;
  }

  Table table_;
  FingerprintTree keys_;
  FingerprintTree records_;
};

}  // namespace driftless

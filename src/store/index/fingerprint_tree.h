#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "model/key.h"
#include "store/index/summary.h"
#include "store/kv/table.h"

namespace driftless {

/// A B-tree of summaries over one range of the index, whose rows are its leaves' contents.
///
/// Its table has three kinds of row: "r", the root, height and last node number; "n" and a number,
/// an inner node's children; "s" and a number, any node's summary. Nodes split and never merge:
/// only a revocation removes an entry without putting another in its place.
class FingerprintTree {
 public:
  /// What a transaction does to one leaf. The ids are summed only at its end, because a leaf that
  /// splits is summed from its rows anyway. The counts wrap around, as in `Summary`.
  struct Change {
    std::vector<EntryId> added;
    std::vector<EntryId> removed;
    std::uint64_t keys = 0;
    std::uint64_t conflicts = 0;
    bool recount = false;  ///< The leaf is to be summed from its rows, whatever its size.

    void add(const EntryId& id) { added.push_back(id); }
    void remove(const EntryId& id) { removed.push_back(id); }
  };

  FingerprintTree(Table table, Table index, Range domain);

  /// Returns the summary of the part of `range` that is in the domain. No change may be pending.
  [[nodiscard]] Summary summary(const Range& range) const;
  /// Up to `ways - 1` rising positions inside `range` that divide its `entries` about evenly.
  [[nodiscard]] std::vector<Position> cuts(const Range& range, std::uint64_t entries,
                                           std::size_t ways) const;
  /// Visits the index rows of the live keys in `range`. It reads nothing under a node that counts
  /// none, and leaves a node once it has met them all. No change may be pending.
  void scan_live(const Range& range, const RowVisitor& visit, Direction direction) const;

  /// Returns where to note this transaction's changes at `position`.
  Change& change_at(ByteView position);
  /// Writes the changes, each node once. The index rows must have been written.
  void flush();

 private:
  using Number = std::uint64_t;
  struct Child {
    Position begin;
    Number number = 0;
  };
  /// A node, with what only its parent knows of it. A leaf's height is zero.
  struct Place {
    Number number = 0;
    unsigned height = 0;
    Range range;
  };
  struct Cutter;
  struct LiveScan;

  [[nodiscard]] Place root() const { return {root_, height_, domain_}; }
  [[nodiscard]] Place child(const Place& parent, std::size_t index) const;
  [[nodiscard]] std::size_t child_at(const Place& parent, ByteView position) const;
  std::vector<Child>& children(Number number) const;
  Summary& summary_of(Number number) const;
  void trim_cache() const;

  void fold(const Place& place, const Range& range, Summary& total) const;
  void cut_between_leaves(const Place& place, Cutter& cutter) const;
  void cut_between_rows(Cutter& cutter) const;
  void scan_live_under(const Place& place, LiveScan& scan) const;

  /// These return the new right siblings of a node that had to split. The first two also add to
  /// `gain` what the change adds to the summary of each node above.
  std::vector<Child> apply(const Place& place, ByteView position, const Change& change,
                           Summary& gain);
  std::vector<Child> apply_to_leaf(const Place& leaf, const Change& change, Summary& gain);
  std::vector<Child> split_leaf(const Place& leaf);
  std::vector<Child> split_inner(Number number);
  Summary& reset_summary(Number number);
  void sum_children(Number number);

  Table table_;
  Table index_;
  Range domain_;
  Number root_ = 0;
  unsigned height_ = 0;
  Number last_number_ = 0;

  mutable std::unordered_map<Number, std::vector<Child>> nodes_;
  mutable std::unordered_map<Number, Summary> summaries_;
  std::set<Number> dirty_nodes_;
  std::set<Number> dirty_summaries_;

  struct Pending {
    Position end;
    Change change;
  };
  std::map<Position, Pending, std::less<>> pending_;  ///< By the first position of the leaf.
};

}  // namespace driftless

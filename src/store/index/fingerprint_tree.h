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
  FingerprintTree(Table table, Table index, Range domain);

  /// Returns the summary of the part of `range` that is in the domain. No change may be pending.
  [[nodiscard]] Summary summary(const Range& range) const;
  /// Up to `ways - 1` rising positions inside `range` that divide its `entries` about evenly.
  [[nodiscard]] std::vector<Position> cuts(const Range& range, std::uint64_t entries,
                                           std::size_t ways) const;

  /// Returns the summary to which this transaction's changes at `position` are to be added.
  Summary& change_at(ByteView position);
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

  [[nodiscard]] Place root() const { return {root_, height_, domain_}; }
  [[nodiscard]] Place child(const Place& parent, std::size_t index) const;
  [[nodiscard]] std::size_t child_at(const Place& parent, ByteView position) const;
  std::vector<Child>& children(Number number) const;
  Summary& summary_of(Number number) const;
  void trim_cache() const;

  void fold(const Place& place, const Range& range, Summary& total) const;
  void cut_between_leaves(const Place& place, Cutter& cutter) const;
  void cut_between_rows(Cutter& cutter) const;

  /// These return the new right siblings of a node that had to split.
  std::vector<Child> apply(const Place& place, ByteView position, const Summary& change);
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
    Summary change;
  };
  std::map<Position, Pending, std::less<>> pending_;  ///< By the first position of the leaf.
};

}  // namespace driftless

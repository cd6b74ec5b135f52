#include "store/index/fingerprint_tree.h"

#include <algorithm>

#include "base/limits.h"
#include "store/rows.h"

namespace driftless {
namespace {

Bytes node_key(std::uint64_t number) { return 'n' + number_key(number); }
Bytes summary_key(std::uint64_t number) { return 's' + number_key(number); }

void add_row(Summary& summary, const RowOutline& row) {
  row.for_each_id([&](const EntryId& id) { summary.add(id); });
  summary.keys += row.live() ? 1 : 0;
  summary.conflicts += row.conflict() ? 1 : 0;
}

Summary summary_of_change(const FingerprintTree::Change& change) {
  Summary summary{.keys = change.keys, .conflicts = change.conflicts};
  for (const EntryId& id : change.added) {
    summary.add(id);
  }
  for (const EntryId& id : change.removed) {
    summary.remove(id);
  }
  return summary;
}

Range overlap(const Range& a, const Range& b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}

}  // namespace

/// Goes through a range from left to right, and cuts each time that it has passed enough entries.
struct FingerprintTree::Cutter {
  Range range;
  std::uint64_t stride = 1;
  std::size_t most = 0;
  std::uint64_t passed = 0;
  std::vector<Position> cuts;

  [[nodiscard]] bool due_within(std::uint64_t entries) const {
    return cuts.size() < most && passed + entries >= (cuts.size() + 1) * stride;
  }
};

struct FingerprintTree::LiveScan {
  const Range& range;
  const RowVisitor& visit;
  Direction direction;
  std::uint64_t met = 0;
  bool stopped = false;
};

FingerprintTree::FingerprintTree(Table table, Table index, Range domain)
    : table_(std::move(table)), index_(std::move(index)), domain_(std::move(domain)) {
  if (const auto row = table_.get("r")) {
    Decoder in(*row, "tree root");
    root_ = in.varint();
    height_ = in.byte();
    last_number_ = in.varint();
  }
}

Summary FingerprintTree::summary(const Range& range) const {
  trim_cache();
  Summary total;
  fold(root(), range, total);
  return total;
}

void FingerprintTree::fold(const Place& place, const Range& range, Summary& total) const {
  const Range shared = overlap(place.range, range);
  if (shared.empty()) {
    return;
  }
  if (shared == place.range) {
    total += summary_of(place.number);
  } else if (place.height == 0) {
    index_.scan(shared, [&](ByteView position, ByteView row) {
      add_row(total, RowOutline(position, row));
      return true;
    });
  } else {
    const std::size_t last = child_at(place, shared.end);
    for (std::size_t i = child_at(place, shared.begin); i <= last; ++i) {
      fold(child(place, i), range, total);
    }
  }
}

std::vector<Position> FingerprintTree::cuts(const Range& range, std::uint64_t entries,
                                            std::size_t ways) const {
  Cutter cutter{.range = range, .stride = (entries + ways - 1) / ways, .most = ways - 1};
  // Parts that end where leaves do can be summed without reading a row.
  if (cutter.stride >= limits::tree_leaf_entries / 2) {
    cut_between_leaves(root(), cutter);
  }
  if (cutter.cuts.empty()) {
    cutter.passed = 0;
    cut_between_rows(cutter);
  }
  return std::move(cutter.cuts);
}

void FingerprintTree::cut_between_leaves(const Place& place, Cutter& cutter) const {
  const Range shared = overlap(place.range, cutter.range);
  if (shared.empty()) {
    return;
  }
  const std::uint64_t entries = summary_of(place.number).entries;
  if (place.height > 0 && (shared != place.range || cutter.due_within(entries))) {
    for (std::size_t i = 0; i < children(place.number).size(); ++i) {
      cut_between_leaves(child(place, i), cutter);
    }
    return;
  }
  if (place.range.begin > cutter.range.begin && cutter.due_within(0)) {
    cutter.cuts.push_back(place.range.begin);
  }
  cutter.passed += shared == place.range ? entries : entries / 2;
}

void FingerprintTree::cut_between_rows(Cutter& cutter) const {
  Position previous;
  index_.scan(cutter.range, [&](ByteView position, ByteView row) {
    if (!previous.empty() && cutter.due_within(0)) {
      cutter.cuts.push_back(separator(previous, position));
    }
    cutter.passed += RowOutline(position, row).entries();
    previous = position;
    return cutter.cuts.size() < cutter.most;
  });
}

void FingerprintTree::scan_live(const Range& range, const RowVisitor& visit,
                                Direction direction) const {
  LiveScan scan{range, visit, direction};
  scan_live_under(root(), scan);
}

void FingerprintTree::scan_live_under(const Place& place, LiveScan& scan) const {
  const Range shared = overlap(place.range, scan.range);
  if (shared.empty()) {
    return;
  }
  trim_cache();
  const std::uint64_t all_met = scan.met + summary_of(place.number).keys;
  const auto goes_on = [&] { return !scan.stopped && scan.met < all_met; };
  if (!goes_on()) {
    return;
  }
  if (place.height == 0) {
    const auto each = [&](ByteView position, ByteView row) {
      if (RowOutline(position, row).live()) {
        ++scan.met;
        scan.stopped = !scan.visit(position, row);
      }
      return goes_on();
    };
    index_.scan(shared, each, scan.direction);
    return;
  }
  const std::size_t first = child_at(place, shared.begin);
  const std::size_t last = child_at(place, shared.end);
  for (std::size_t i = 0; first + i <= last && goes_on(); ++i) {
    scan_live_under(child(place, scan.direction == Direction::forward ? first + i : last - i),
                    scan);
  }
}

FingerprintTree::Change& FingerprintTree::change_at(ByteView position) {
  if (auto leaf = pending_.upper_bound(position);
      leaf != pending_.begin() && position < (--leaf)->second.end) {
    return leaf->second.change;
  }
  Place place = root();
  while (place.height > 0) {
    place = child(place, child_at(place, position));
  }
  Pending& pending = pending_[place.range.begin];
  pending.end = place.range.end;
  return pending.change;
}

void FingerprintTree::flush() {
  const Number numbered = last_number_;
  for (const auto& [position, pending] : std::exchange(pending_, {})) {
    Summary gain;
    std::vector<Child> siblings = apply(root(), position, pending.change, gain);
    while (!siblings.empty()) {
      siblings.insert(siblings.begin(), {domain_.begin, root_});
      root_ = ++last_number_;
      ++height_;
      nodes_[root_] = std::move(siblings);
      sum_children(root_);
      siblings = split_inner(root_);
    }
  }
  if (last_number_ != numbered) {
    const auto height = static_cast<std::uint8_t>(height_);
    table_.put("r", Encoder().varint(root_).byte(height).varint(last_number_).take());
  }
  for (const Number number : std::exchange(dirty_nodes_, {})) {
    Encoder out;
    for (const Child& each : nodes_.at(number)) {
      out.sized(each.begin).varint(each.number);
    }
    table_.put(node_key(number), out.take());
  }
  for (const Number number : std::exchange(dirty_summaries_, {})) {
    table_.put(summary_key(number), summaries_.at(number).encode());
  }
  trim_cache();
}

std::vector<FingerprintTree::Child> FingerprintTree::apply(const Place& place, ByteView position,
                                                           const Change& change, Summary& gain) {
  dirty_summaries_.insert(place.number);
  if (place.height == 0) {
    return apply_to_leaf(place, change, gain);
  }
  const std::size_t index = child_at(place, position);
  const std::vector<Child> siblings = apply(child(place, index), position, change, gain);
  summary_of(place.number) += gain;
  if (siblings.empty()) {
    return {};
  }
  std::vector<Child>& all = children(place.number);
  all.insert(all.begin() + static_cast<std::ptrdiff_t>(index + 1), siblings.begin(),
             siblings.end());
  return split_inner(place.number);
}

std::vector<FingerprintTree::Child> FingerprintTree::apply_to_leaf(const Place& leaf,
                                                                   const Change& change,
                                                                   Summary& gain) {
  Summary& summary = summary_of(leaf.number);
  const std::uint64_t entries = summary.entries + change.added.size() - change.removed.size();
  if (entries <= 2 * limits::tree_leaf_entries && !change.recount) {
    gain += summary_of_change(change);
    summary += gain;
    return {};
  }
  gain -= summary;
  std::vector<Child> siblings = split_leaf(leaf);
  gain += summary_of(leaf.number);
  for (const Child& sibling : siblings) {
    gain += summary_of(sibling.number);
  }
  return siblings;
}

std::vector<FingerprintTree::Child> FingerprintTree::split_leaf(const Place& leaf) {
  std::vector<Child> siblings;
  Summary* part = &reset_summary(leaf.number);
  Position previous;
  index_.scan(leaf.range, [&](ByteView position, ByteView row) {
    if (part->entries >= limits::tree_leaf_entries) {
      siblings.push_back({separator(previous, position), ++last_number_});
      part = &reset_summary(last_number_);
    }
    add_row(*part, RowOutline(position, row));
    previous = position;
    return true;
  });
  return siblings;
}

std::vector<FingerprintTree::Child> FingerprintTree::split_inner(Number number) {
  dirty_nodes_.insert(number);
  if (children(number).size() <= 2 * limits::tree_fanout) {
    return {};
  }
  std::vector<Child> all = std::exchange(children(number), {});
  std::vector<Child> parts = {{all.front().begin, number}};
  for (Child& each : all) {
    if (nodes_[parts.back().number].size() == limits::tree_fanout) {
      parts.push_back({each.begin, ++last_number_});
    }
    nodes_[parts.back().number].push_back(std::move(each));
  }
  for (const Child& part : parts) {
    dirty_nodes_.insert(part.number);
    sum_children(part.number);
  }
  parts.erase(parts.begin());
  return parts;
}

Summary& FingerprintTree::reset_summary(Number number) {
  dirty_summaries_.insert(number);
  return summaries_[number] = {};
}

void FingerprintTree::sum_children(Number number) {
  Summary& total = reset_summary(number);
  for (const Child& each : children(number)) {
    total += summary_of(each.number);
  }
}

FingerprintTree::Place FingerprintTree::child(const Place& parent, std::size_t index) const {
  const std::vector<Child>& all = children(parent.number);
  const Position& end = index + 1 < all.size() ? all[index + 1].begin : parent.range.end;
  return {all[index].number, parent.height - 1, {all[index].begin, end}};
}

std::size_t FingerprintTree::child_at(const Place& parent, ByteView position) const {
  const std::vector<Child>& all = children(parent.number);
  const auto after = std::partition_point(
      all.begin() + 1, all.end(), [&](const Child& each) { return each.begin <= position; });
  return static_cast<std::size_t>(after - all.begin()) - 1;
}

std::vector<FingerprintTree::Child>& FingerprintTree::children(Number number) const {
  if (const auto cached = nodes_.find(number); cached != nodes_.end()) {
    return cached->second;
  }
  const Bytes row = table_.get(node_key(number)).value_or("");
  Decoder in(row, "tree node");
  std::vector<Child> all;
  while (all.empty() || !in.done()) {
    all.push_back({Position(in.sized()), in.varint()});
  }
  return nodes_[number] = std::move(all);
}

Summary& FingerprintTree::summary_of(Number number) const {
  if (const auto cached = summaries_.find(number); cached != summaries_.end()) {
    return cached->second;
  }
  const auto row = table_.get(summary_key(number));
  return summaries_[number] = row ? Summary::decode(*row) : Summary();
}

void FingerprintTree::trim_cache() const {
  if (summaries_.size() > limits::tree_cached_nodes) {
    summaries_.clear();
    nodes_.clear();
  }
}

}  // namespace driftless

#include "store/index/index.h"

namespace driftless {

Index::Index(SpaceState& state)
    : table_(state.tables.index),
      keys_(state.tables.key_tree, table_, key_space()),
      records_(state.tables.record_tree, table_, control_range()) {}

KeyRow Index::row(ByteView position) const {
  const auto bytes = table_.get(position);
  return bytes ? KeyRow::decode(position, *bytes) : KeyRow();
}

std::optional<RecordRow> Index::record(ByteView position) const {
  const auto bytes = table_.get(position);
  return bytes ? std::optional(RecordRow::decode(*bytes)) : std::nullopt;
}

void Index::scan(const Range& range, const std::function<bool(ByteView, KeyRow&)>& visit,
                 Direction direction) const {
  const auto decoded = [&](ByteView position, ByteView bytes) {
    KeyRow row = KeyRow::decode(position, bytes);
    return visit(position, row);
  };
  table_.scan(range, decoded, direction);
}

void Index::scan_encoded(const Range& range, const RowVisitor& visit) const {
  table_.scan(range, visit);
}

Summary Index::summary(const Range& range) const { return tree_of(range).summary(range); }

Summary Index::summary(const Ranges& ranges) const {
  Summary total;
  for (const Range& range : ranges) {
    total += summary(range);
  }
  return total;
}

std::vector<Position> Index::cuts(const Range& range, std::uint64_t entries,
                                  std::size_t ways) const {
  return tree_of(range).cuts(range, entries, ways);
}

void Index::put(ByteView position, const KeyRow& row) {
  if (row.slots.empty()) {
    table_.erase(position);
  } else {
    table_.put(position, row.encode());
  }
}

Summary& Index::change_at(ByteView position) { return keys_.change_at(position); }

void Index::put_record(ByteView position, const RecordRow& row,
                       const std::optional<RecordRow>& replaced) {
  table_.put(position, row.encode());
  Summary& change = records_.change_at(position);
  change.add(id_cast<EntryId>(row.id));
  if (replaced) {
    change.remove(id_cast<EntryId>(replaced->id));
  }
}

void Index::flush() {
  keys_.flush();
  records_.flush();
}

}  // namespace driftless

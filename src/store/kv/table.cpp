#include "store/kv/table.h"

#include "base/codec.h"

namespace driftless {
namespace {

/// Scans the database while slipping in the pending rows from `next` to `last`.
template <class Iterator>
void merge_scan(Kv& kv, ByteView begin, ByteView end, Direction direction, Iterator next,
                Iterator last, const RowVisitor& visit) {
  bool going = true;
  const auto visit_pending = [&] {
    going = !next->second || visit(next->first, *next->second);
    ++next;
  };
  kv.scan(begin, end, direction, [&](ByteView key, ByteView value) {
    while (going && next != last &&
           (direction == Direction::forward ? next->first < key : next->first > key)) {
      visit_pending();
    }
    if (going && next != last && next->first == key) {
      visit_pending();
    } else if (going) {
      going = visit(key, value);
    }
    return going;
  });
  while (going && next != last) {
    visit_pending();
  }
}

}  // namespace

std::optional<Bytes> Database::get(ByteView key) {
  ++rows_read_;
  const auto found = pending_.find(key);
  return found != pending_.end() ? found->second : kv_.get(key);
}

void Database::scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) {
  if (begin >= end) {
    return;
  }
  const RowVisitor counted = [&](ByteView key, ByteView value) {
    ++rows_read_;
    return visit(key, value);
  };
  const auto first = pending_.lower_bound(begin);
  const auto last = pending_.lower_bound(end);
  if (direction == Direction::forward) {
    merge_scan(kv_, begin, end, direction, first, last, counted);
  } else {
    merge_scan(kv_, begin, end, direction, std::reverse_iterator(last),
               std::reverse_iterator(first), counted);
  }
}

void Database::commit() {
  if (!pending_.empty()) {
    kv_.write(std::exchange(pending_, {}));
    ++commits_;
  }
}

void Table::scan(const Interval<Bytes>& range, const RowVisitor& visit, Direction direction) const {
  const Bytes end = range.end.empty() ? starting_with(prefix_).end : full(range.end);
  database_->scan(full(range.begin), end, direction, [&](ByteView key, ByteView value) {
    return visit(key.substr(prefix_.size()), value);
  });
}

std::vector<Table::Row> Table::first(std::size_t limit, const Interval<Bytes>& range) const {
  std::vector<Row> rows;
  scan(range, [&](ByteView key, ByteView value) {
    rows.emplace_back(key, value);
    return rows.size() < limit;
  });
  return rows;
}

Bytes Table::full(ByteView key) const {
  Bytes whole;
  whole.reserve(prefix_.size() + key.size());
  whole.append(prefix_).append(key);
  return whole;
}

Interval<Bytes> starting_with(ByteView prefix) {
  Bytes end(prefix);
  while (end.ends_with('\xff')) {
    end.pop_back();
  }
  if (!end.empty()) {
    end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  }
  return {Bytes(prefix), end};
}

Bytes number_key(std::uint64_t number) { return Encoder().fixed64(number).take(); }

std::uint64_t key_number(ByteView key) { return Decoder(key, "row key").fixed64(); }

}  // namespace driftless

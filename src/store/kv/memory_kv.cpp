#include "store/kv/kv.h"

namespace driftless {

std::optional<Bytes> MemoryKv::get(ByteView key) {
  const auto found = rows_.find(key);
  return found == rows_.end() ? std::nullopt : std::optional(found->second);
}

void MemoryKv::scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) {
  if (begin >= end) {
    return;
  }
  const auto each = [&](auto row, auto last) {
    while (row != last && visit(row->first, row->second)) {
      ++row;
    }
  };
  const auto first = rows_.lower_bound(begin);
  const auto last = rows_.lower_bound(end);
  if (direction == Direction::forward) {
    each(first, last);
  } else {
    each(std::reverse_iterator(last), std::reverse_iterator(first));
  }
}

void MemoryKv::write(const Batch& batch) {
  if (can_lose_power_) {
    Batch& undo = undo_.emplace_back();
    for (const auto& [key, value] : batch) {
      undo.emplace_hint(undo.end(), key, get(key));
    }
  }
  apply(batch);
}

void MemoryKv::erase_range(ByteView begin, ByteView end) {
  Batch batch;
  scan(begin, end, Direction::forward, [&](ByteView key, ByteView) {
    batch.emplace(key, std::nullopt);
    return true;
  });
  write(batch);
}

void MemoryKv::sync() {
  if (can_lose_power_) {
    undo_.clear();
  }
}

void MemoryKv::lose_power(std::size_t writes) {
  for (; writes > 0 && !undo_.empty(); --writes) {
    apply(undo_.back());
    undo_.pop_back();
  }
  undo_.clear();
}

void MemoryKv::apply(const Batch& batch) {
  for (const auto& [key, value] : batch) {
    if (value) {
      rows_.insert_or_assign(key, *value);
    } else {
      rows_.erase(key);
    }
  }
}

}  // namespace driftless

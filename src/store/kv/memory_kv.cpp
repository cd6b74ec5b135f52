#include "store/kv/kv.h"

namespace driftless {
namespace {

/// A snapshot's scan copies this many rows at a time, so that its visitor runs under no mutex.
constexpr std::size_t rows_per_copy = 32;

/// Returns the first row of [begin, end) in the given direction, or null.
template <class Map>
const typename Map::value_type* first_row(const Map& rows, ByteView begin, ByteView end,
                                          Direction direction) {
  if (direction == Direction::forward) {
    const auto row = rows.lower_bound(begin);
    return row != rows.end() && row->first < end ? &*row : nullptr;
  }
  const auto after = rows.lower_bound(end);
  return after != rows.begin() && std::prev(after)->first >= begin ? &*std::prev(after) : nullptr;
}

}  // namespace

/// Shows the live rows, except where a write has left it a row's former state.
class MemoryKv::Frozen final : public ReadOnlyKv {
 public:
  explicit Frozen(MemoryKv& live) : live_(live) {
    const std::scoped_lock lock(live_.mutex_);
    live_.former_rows_.push_back(&former_);
  }
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;

  ~Frozen() override {
    const std::scoped_lock lock(live_.mutex_);
    std::erase(live_.former_rows_, &former_);
  }

  std::optional<Bytes> get(ByteView key) override {
    const std::scoped_lock lock(live_.mutex_);
    return find(key);
  }

  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override {
    for (Bytes from(begin), to(end); from < to;) {
      for (const auto& [key, value] : take_rows(from, to, direction)) {
        if (value && !visit(key, *value)) {
          return;
        }
      }
    }
  }

 private:
  using Rows = std::vector<std::pair<Bytes, std::optional<Bytes>>>;

  [[nodiscard]] std::optional<Bytes> find(ByteView key) const {
    const auto changed = former_.find(key);
    return changed != former_.end() ? changed->second : live_.get(key);
  }

  /// Copies the next rows, and narrows [begin, end) to what is left.
  Rows take_rows(Bytes& begin, Bytes& end, Direction direction) const {
    const bool forward = direction == Direction::forward;
    const std::scoped_lock lock(live_.mutex_);
    Rows rows;
    while (rows.size() < rows_per_copy) {
      const auto* now = first_row(live_.rows_, begin, end, direction);
      const auto* then = first_row(former_, begin, end, direction);
      if (now == nullptr && then == nullptr) {
        begin = end;
        break;
      }
      if (then == nullptr ||
          (now != nullptr && (forward ? now->first < then->first : now->first > then->first))) {
        rows.emplace_back(*now);
      } else {
        rows.emplace_back(*then);
      }
      forward ? begin = rows.back().first + '\0' : end = rows.back().first;
    }
    return rows;
  }

  MemoryKv& live_;
  Batch former_;
};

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

std::unique_ptr<Kv> MemoryKv::snapshot() { return std::make_unique<Frozen>(*this); }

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
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, value] : batch) {
    for (Batch* former : former_rows_) {
      former->try_emplace(key, get(key));
    }
    if (value) {
      rows_.insert_or_assign(key, *value);
    } else {
      rows_.erase(key);
    }
  }
}

}  // namespace driftless

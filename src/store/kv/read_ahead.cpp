#include "store/kv/read_ahead.h"

#include <algorithm>

namespace driftless {
namespace {

/// Scanning starts after a run of this many lookups, so a wasted scan adds little to their cost.
constexpr std::size_t shortest_run = 16;
/// One scan reads this much at most. Beyond that, the cost of starting it no longer shows.
constexpr std::size_t most_bytes_ahead = 32 * kib;

}  // namespace

std::optional<Bytes> ReadAhead::get(ByteView key) {
  if (!covers(key)) {
    run_ = key > last_key_ && 2 * answered_ >= rows_.size() ? run_ : 0;
    window_.reset();
    rows_.clear();
    if (run_ >= shortest_run) {
      scan_from(key);
    }
  }
  ++run_;
  last_key_ = key;
  if (!window_) {
    return table_.get(key);
  }
  ++answered_;
  const auto row = std::ranges::lower_bound(
      rows_, key, {}, [](const Table::Row& each) -> ByteView { return each.first; });
  return row != rows_.end() && row->first == key ? std::optional(row->second) : std::nullopt;
}

void ReadAhead::forget(ByteView key) {
  if (covers(key)) {
    window_->begin.assign(key).push_back('\0');
  }
}

bool ReadAhead::covers(ByteView key) const {
  return window_ && window_->begin <= key && (window_->end.empty() || key < window_->end);
}

void ReadAhead::scan_from(ByteView key) {
  Interval<Bytes> window{.begin = Bytes(key)};
  std::size_t bytes = 0;
  table_.scan({.begin = window.begin}, [&](ByteView found, ByteView value) {
    rows_.emplace_back(found, value);
    bytes += found.size() + value.size();
    if (2 * rows_.size() >= run_ || bytes >= most_bytes_ahead) {
      window.end = just_after(found);
    }
    return window.end.empty();
  });
  window_ = std::move(window);
  answered_ = 0;
}

}  // namespace driftless

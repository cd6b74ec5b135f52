#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "store/kv/table.h"

namespace driftless {

/// Answers a run of lookups in rising order from one scan, which costs RocksDB a fraction of what
/// the lookups would. It stops scanning when most of the scanned rows go unused.
class ReadAhead {
 public:
  explicit ReadAhead(Table table) : table_(std::move(table)) {}

  std::optional<Bytes> get(ByteView key);
  /// This must be called for each row of the table that is written or erased.
  void forget(ByteView key);

 private:
  [[nodiscard]] bool covers(ByteView key) const;
  void scan_from(ByteView key);

  Table table_;
  /// Within this range, `rows_` has every row of the table. An empty end is the table's.
  std::optional<Interval<Bytes>> window_;
  std::vector<Table::Row> rows_;
  std::size_t answered_ = 0;  ///< Lookups that the window has answered.
  std::size_t run_ = 0;       ///< Lookups since the last sign that scanning does not pay.
  Bytes last_key_;
};

}  // namespace driftless

// Reads RocksDB's write-ahead logs past damage. RocksDB's own reader gives up the rest of a 32 KiB
// block at a bad checksum, and with it dozens of sound writes.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace driftless {

/// Returns the paths of the files in `directory` with this extension, oldest first.
std::vector<std::string> numbered_files(const std::string& directory, std::string_view extension);

/// The sequence numbers of a write batch's first row, and of the row after its last.
struct Sequences {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  static Sequences of(ByteView batch);
};

struct LogDamage {
  std::uint64_t bytes = 0;  ///< Those that belong to no whole write batch.
  bool before_end = false;  ///< Something sound follows them, so they are not a torn tail.
};

/// Passes each whole write batch in the log to `visit`, in order.
LogDamage read_log(const std::string& path, const std::function<void(ByteView batch)>& visit);

}  // namespace driftless

// How every part of the store opens RocksDB, and reports its errors.
#pragma once

#include <rocksdb/db.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/files/descriptor.h"

namespace driftless {

/// An erased range begins at a key of at most this many bytes: a space's number. Rows are longer.
constexpr std::size_t erased_range_key_bytes = 4;

rocksdb::Options tuned_options(rocksdb::Env* files = rocksdb::Env::Default());

/// Throws unless `status` is good. `action` completes "cannot ... the database".
void check_rocks(const rocksdb::Status& status, std::string_view action);
/// Throws `corrupt`, and says how to go on.
[[noreturn]] void fail_damaged(std::string_view cause);
/// Whether `status` means that a file is damaged or missing, rather than out of reach for now.
bool is_damage(const rocksdb::Status& status);

/// Locks the directory before RocksDB opens it, since RocksDB touches files before it locks them.
class DirectoryLock {
 public:
  /// Makes the directory if need be. Throws `busy` if it is locked already.
  explicit DirectoryLock(const std::string& directory);

  /// Returns the free bytes on the directory's disk, or no limit if the disk does not tell.
  [[nodiscard]] std::uint64_t room() const;

 private:
  Descriptor descriptor_;
};

}  // namespace driftless

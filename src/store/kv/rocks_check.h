// Tells a database that has lost durable writes from one that a crash has only cut short.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/files/descriptor.h"

namespace driftless {

/// The file that says up to which sequence number the database's rows have been synced. RocksDB
/// keeps no such number, and so takes any damage to a log for its end. The file is written after
/// each sync and is not synced itself: a power cut can make it say too little, but never too much.
class SyncMark {
 public:
  explicit SyncMark(const std::string& directory);

  /// Returns nothing if the file is new or damaged.
  [[nodiscard]] std::optional<std::uint64_t> read() const;
  /// A failure is ignored, since the number that stays is still true.
  void raise(std::uint64_t sequence) const;
  /// Returns once the higher number cannot come back.
  void lower(std::uint64_t sequence) const;

 private:
  [[nodiscard]] bool write(std::uint64_t sequence) const;

  std::string path_;
  Descriptor file_;
};

/// Says what is wrong if opening the database would fail for damage, or would drop synced writes
/// other than those at the very end of the log. It changes no file, and does not read the tables.
std::optional<std::string> find_damage(const std::string& directory, const SyncMark& mark);

}  // namespace driftless

// The ordered key-value database under the store: RocksDB, or a map for tests and simulations.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"

namespace rocksdb {
class Env;
}

namespace driftless {

/// The rows to write. A row without a value is erased.
using Batch = std::map<Bytes, std::optional<Bytes>, std::less<>>;
/// Returns whether to go on. It may read, but must not write.
using RowVisitor = std::function<bool(ByteView key, ByteView value)>;

enum class Direction : std::uint8_t { forward, backward };

/// Only one thread at a time may use a database, except for `snapshot`, `sync` and `verify`.
class Kv {
 public:
  virtual ~Kv() = default;

  virtual std::optional<Bytes> get(ByteView key) = 0;
  /// Visits the rows in [begin, end).
  virtual void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) = 0;
  /// Writes atomically. The write survives a kill at once if the disk is sound, and a power cut
  /// after `sync`. If writes are lost, they are the newest ones.
  virtual void write(const Batch& batch) = 0;
  virtual void erase_range(ByteView begin, ByteView end) = 0;
  /// Returns a database that keeps showing the rows as they are now, with every write that has
  /// returned and no part of any other. It cannot be written, and must not outlive this one.
  /// Any thread may call this, and read the result while another writes here.
  virtual std::unique_ptr<Kv> snapshot() = 0;
  /// Any thread may call this at any time, and calls that overlap share one flush.
  virtual void sync() = 0;
  /// Reads every file, and throws `corrupt` if one is damaged. Any thread may call this.
  virtual void verify() {}
};

/// The base of snapshots. Writing to one is a fault in the program.
class ReadOnlyKv : public Kv {
 public:
  void write(const Batch& batch) final;
  void erase_range(ByteView begin, ByteView end) final;
  std::unique_ptr<Kv> snapshot() final;
  void sync() final {}
};

/// Throws `busy` if the directory is open already, here or in another process, and `corrupt`
/// if it is damaged; see `salvage_rocks`.
/// Tests give it `files` that fail.
std::unique_ptr<Kv> open_rocks(const std::string& directory, rocksdb::Env* files = nullptr);

class MemoryKv final : public Kv {
 public:
  /// Only a database that `can_lose_power` remembers what is unsynced, and only its `sync` needs
  /// the caller's lock.
  explicit MemoryKv(bool can_lose_power = false) : can_lose_power_(can_lose_power) {}

  std::optional<Bytes> get(ByteView key) override;
  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override;
  void write(const Batch& batch) override;
  void erase_range(ByteView begin, ByteView end) override;
  std::unique_ptr<Kv> snapshot() override;
  void sync() override;

  [[nodiscard]] std::size_t unsynced_writes() const { return undo_.size(); }
  /// Loses the newest `writes` of the unsynced writes.
  void lose_power(std::size_t writes);

 private:
  class Frozen;

  void apply(const Batch& batch);

  bool can_lose_power_;
  /// Guards the next two. The one thread that writes does not need it to read `rows_`.
  std::mutex mutex_;
  std::map<Bytes, Bytes, std::less<>> rows_;
  /// For each snapshot, what the rows that have changed since it was taken were before.
  std::vector<Batch*> former_rows_;
  std::vector<Batch> undo_;
};

}  // namespace driftless

// A file layer for RocksDB that fails on demand, and knows what a power cut would leave.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <string>

#include "store/kv/kv.h"

namespace driftless {

/// For the files of one directory, which must start empty. It must outlive the database.
class FaultyFiles {
 public:
  virtual ~FaultyFiles() = default;

  /// For `open_rocks`.
  virtual rocksdb::Env* environment() = 0;

  /// Calls so far that create, write, sync, rename or remove.
  [[nodiscard]] virtual std::uint64_t calls() const = 0;
  /// Lets `calls` more succeed, and fails the next `count` with `error_number`: ENOSPC or EIO.
  /// A write that fails is made in part.
  virtual void fail_after(std::uint64_t calls, std::uint64_t count, int error_number) = 0;
  /// Runs before each call, on RocksDB's threads too, while no other call is made.
  virtual void watch(std::function<void()> before_call) = 0;
  /// No table file is made until then.
  virtual void hold_tables(std::shared_future<void> until) = 0;

  /// Fills another directory with what a power cut now would leave: unsynced names are lost, and
  /// unsynced bytes lost or torn, as `seed` decides.
  virtual void leave_in(const std::string& directory, std::uint64_t seed) const = 0;
};

std::unique_ptr<FaultyFiles> faulty_files();

}  // namespace driftless

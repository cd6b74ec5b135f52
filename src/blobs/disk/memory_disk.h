#pragma once

#include <cstdint>

#include "blobs/disk/disk.h"

namespace driftless {

/// A disk in memory that fails on demand. The same calls always give the same results.
/// A lent file is one that was made with `create(path)`.
///
/// A crash is `halt_after(0)`, destroying the store, and then `restart()` or `power_cut(seed)`.
class MemoryDisk : public Disk {
 public:
  /// Writes that would take the files' total size past this throw `no_space`.
  virtual void set_capacity(std::optional<std::uint64_t> bytes) = 0;
  [[nodiscard]] virtual std::uint64_t used_bytes() const = 0;

  /// Counts the calls so far to the disk and its files.
  [[nodiscard]] virtual std::uint64_t calls() const = 0;
  /// Lets `calls` more succeed, and fails the next one with `error_number`: ENOSPC or EIO.
  virtual void fail_after(std::uint64_t calls, int error_number) = 0;
  /// Lets `calls` more succeed, and fails all later ones, as if the process had died there.
  virtual void halt_after(std::uint64_t calls) = 0;

  /// Ends a halt, and forgets a planned failure. All that was written stays, as after a kill.
  virtual void restart() = 0;
  /// Restarts after losing or tearing, as `seed` decides, the bytes and names that were not synced.
  virtual void power_cut(std::uint64_t seed) = 0;
};

}  // namespace driftless

#pragma once

#include <sys/types.h>

#include "base/bytes.h"
#include "base/files/descriptor.h"

namespace driftless::platform {

/// Writes to the end of a file, and leaves holes for zeros. The device starts to store a large file
/// while the rest is written. Stored parts leave the page cache, so that they displace nothing.
class FileWriter {
 public:
  /// `size` is how much the file has already.
  explicit FileWriter(const Descriptor& file, off_t size = 0)
      : file_(file.number()), written_(size), started_(size), dropped_(size) {}

  /// Returns false, and sets `errno`, if it fails.
  [[nodiscard]] bool write(ByteView bytes);

 private:
  bool write_runs(ByteView bytes);

  int file_;
  off_t written_;
  off_t started_;
  off_t dropped_;
};

}  // namespace driftless::platform

#pragma once

#include <sys/types.h>

#include "base/bytes.h"
#include "base/files/descriptor.h"

namespace driftless::platform {

/// Writes a new file from its start. The device starts to store a large file while the rest is
/// written. Stored parts leave the page cache, so that the file displaces nothing there.
class FileWriter {
 public:
  explicit FileWriter(const Descriptor& file) : file_(file.number()) {}

  /// Returns false, and sets `errno`, if it fails.
  [[nodiscard]] bool write(ByteView bytes);

 private:
  int file_;
  off_t written_ = 0;
  off_t started_ = 0;
  off_t dropped_ = 0;
};

}  // namespace driftless::platform

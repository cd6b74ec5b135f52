#pragma once

#include <vector>

#include "base/bytes.h"
#include "driftless/entries.h"

namespace driftless::fuzz {

struct Target {
  const char* name;
  /// May throw an `Error` that is `corrupt` or `invalid`. Any other way out is a finding.
  void (*run)(ByteView input);
  /// Inputs that `run` accepts, made by the encoders so that they cannot go stale.
  std::vector<Bytes> (*seeds)();
};

std::vector<Target> model_targets();
std::vector<Target> stream_targets();
Target channel_target();
Target engine_target();

/// Gives `bytes`, which it borrows, in short reads.
inline Source source_of(ByteView bytes) {
  return [bytes](char* buffer, std::size_t capacity) mutable {
    const std::size_t size = bytes.substr(0, 100).copy(buffer, capacity);
    bytes.remove_prefix(size);
    return size;
  };
}

}  // namespace driftless::fuzz

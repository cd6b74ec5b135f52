#pragma once

#include <cstddef>

namespace driftless {

/// How many descriptors each part of a node may keep open. The parts shrink with the process's
/// limit, so that a low limit makes the node slower and leaves it some for commands and folders.
struct DescriptorBudget {
  std::size_t database_files = 0;
  std::size_t blob_files = 0;
  std::size_t download_files = 0;
  std::size_t accepted_connections = 0;
  std::size_t pending_handshakes = 0;

  /// Divides up the process's current soft limit.
  static DescriptorBudget current();
};

}  // namespace driftless

#include "base/files/descriptor_budget.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/limits.h"

namespace driftless {

DescriptorBudget DescriptorBudget::current() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const std::size_t all = limit.rlim_cur;
  const std::size_t spare = all - std::min(all, limits::base_descriptors);
  const auto up_to = [](std::size_t share, std::size_t most) {
    return std::clamp(share, limits::least_descriptors, most);
  };
  return {
      .database_files = std::clamp(all / 4, limits::least_database_files, limits::database_files),
      .blob_files = up_to(all / 16, limits::open_blob_files),
      .download_files = up_to(all / 16, limits::open_download_files),
      .accepted_connections = up_to(spare / 5 * 3, limits::accepted_connections),
      .pending_handshakes = up_to(all / 8, limits::pending_handshakes)};
}

}  // namespace driftless

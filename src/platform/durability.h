// Linux's calls for making changes to files safe. Those that can fail return false and set `errno`.
#pragma once

#include <string>

#include "base/files/descriptor.h"

namespace driftless::platform {

/// Makes every change on the file's file system durable.
[[nodiscard]] bool sync_file_system(const Descriptor& file);
/// Whether the file is on FUSE, whose servers are never told of `sync_file_system`.
[[nodiscard]] bool is_on_fuse(const Descriptor& file);
/// Gives each of two files or directories the other's name, in one step.
[[nodiscard]] bool exchange_paths(const std::string& one, const std::string& other);

}  // namespace driftless::platform

// Small files that only their owner may read.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

namespace driftless {

using StdioFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Returns the file's content, or nothing if the file is absent.
std::optional<std::string> read_small_file(const std::string& path);
/// Whether the file's group or others may read it.
bool others_can_read(const std::string& path);
/// Replaces the file, or the file that it links to, atomically and durably.
void write_private_file(const std::string& path, const std::string& content);
/// Waits for the sole right to change the directory's settings, which lasts as long as the result.
StdioFile lock_config(const std::string& directory);

}  // namespace driftless

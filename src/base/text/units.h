// Sizes and durations as people type them.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace driftless {

/// "64KiB", "10MB" or "1.5 GB"; a bare number is bytes. Throws `invalid`.
std::uint64_t parse_size(std::string_view text);
/// "500ms", "30s", "5m", "12h" or "30d"; a bare number is seconds. Throws `invalid`.
std::chrono::milliseconds parse_duration(std::string_view text);

}  // namespace driftless

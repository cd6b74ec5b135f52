#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace driftless {

/// Bytes are strings because RocksDB and Protocol Buffers take and give them without a copy.
using Bytes = std::string;
using ByteView = std::string_view;

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = 1024 * kib;

}  // namespace driftless

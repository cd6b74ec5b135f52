// The files that are built into the binary: the dashboard and openapi.json.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

namespace driftless::http {

struct Asset {
  std::string_view name;
  std::string_view content;
};

std::span<const Asset> assets();

/// The asset must exist.
inline std::string_view asset_named(std::string_view name) {
  return std::ranges::find(assets(), name, &Asset::name)->content;
}

}  // namespace driftless::http

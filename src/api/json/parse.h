#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

#include "driftless/error.h"

namespace driftless::api {

using Json = nlohmann::json;

/// A request that is refused for its size.
struct TooLarge : Error {
  explicit TooLarge(const std::string& message) : Error(ErrorCode::invalid, message) {}
};

/// Throws `invalid` unless the text is JSON within the limits. Empty text is an empty object.
Json parse_json(std::string_view text);

}  // namespace driftless::api

#pragma once

#include "api/json/parse.h"

namespace driftless::http {

/// The API's description, made from the table of operations. What only HTTP has, such as headers
/// and /metrics, comes from openapi-base.json.
const api::Json& openapi();

}  // namespace driftless::http

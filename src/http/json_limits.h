#pragma once

#include <string_view>

namespace driftless::http {

/// Throws if a JSON body is nested too deeply or has too many values, before a tree is built of it.
/// Whether it is JSON at all is left to the parser.
void check_json_limits(std::string_view body);

}  // namespace driftless::http

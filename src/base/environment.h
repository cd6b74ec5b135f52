#pragma once

#include <cstdlib>
#include <string>

namespace driftless {

/// Returns an empty string if the variable is not set.
inline std::string environment_variable(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace driftless

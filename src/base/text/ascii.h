#pragma once

#include <string>
#include <string_view>

namespace driftless {

/// Changes A to Z only, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lowered;
}

}  // namespace driftless

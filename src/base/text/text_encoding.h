#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.h"

namespace driftless {

/// Returns the text in the bytes of a file that somebody saved, without any byte order mark.
/// Returns nothing if they start as UTF-16 or UTF-32 does. It does not look at the rest.
constexpr std::optional<std::string_view> text_in(ByteView bytes) {
  constexpr ByteView byte_order_mark = "\xEF\xBB\xBF";
  const ByteView start = bytes.substr(0, 2);
  if (start == "\xFF\xFE" || start == "\xFE\xFF" || start.find('\0') != ByteView::npos) {
    return std::nullopt;
  }
  return bytes.substr(bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

}  // namespace driftless

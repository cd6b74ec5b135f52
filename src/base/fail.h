#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "driftless/error.h"

namespace driftless {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args);

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw_error(code, format, fmt::make_format_args(args...));
}

/// Throws "cannot ACTION PATH: REASON" for `errno`, as `no_space` if the disk is full.
[[noreturn]] void fail_errno(std::string_view action, std::string_view path);

/// Makes somebody else's text safe for a message. It adds quotes, and escapes control characters
/// and bytes that are not UTF-8.
std::string in_quotes(std::string_view text);

/// Aborts if the program contradicts itself. Never use it on input.
void invariant(bool holds, const char* what);

}  // namespace driftless

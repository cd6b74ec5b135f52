// How people name spaces and authors. `Info` is `SpaceInfo` or `AuthorInfo`.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fail.h"
#include "base/limits.h"
#include "base/text/ascii.h"
#include "model/text.h"

namespace driftless {

inline bool is_whole_id(std::string_view text) {
  return text.size() == 2 * SpaceId::size &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

/// Returns `name` if it is free, or else adds the lowest number that makes it free.
inline std::string free_name(const std::string& name,
                             const std::function<bool(const std::string&)>& is_taken) {
  std::string candidate = name;
  for (unsigned number = 2; is_taken(candidate); ++number) {
    const std::string suffix = "-" + std::to_string(number);
    candidate = name.substr(0, limits::name_bytes - suffix.size());
    while (!is_utf8(candidate)) {
      candidate.pop_back();
    }
    candidate += suffix;
  }
  return candidate;
}

/// Finds an item by its name, its id or the start of its id. `noun` is the command that lists them.
template <class Info>
Info find_named(const std::vector<Info>& all, const std::string& text, std::string_view noun) {
  // A whole id comes first, so that no name from a ticket can pass for another space's id.
  const auto named = std::ranges::find(all, text, &Info::name);
  const std::string start = lower_case(text);
  const auto starts = [&](const Info& info) { return info.id.hex().starts_with(start); };
  const auto matches = text.empty() ? 0 : std::ranges::count_if(all, starts);
  if (named != all.end() && (matches == 0 || !is_whole_id(text))) {
    return *named;
  }
  if (matches == 0) {
    fail(ErrorCode::not_found, "there is no {} {}; see 'driftless {} ls'", noun, in_quotes(text),
         noun);
  }
  if (matches > 1) {
    fail(ErrorCode::invalid, "the ids of {} {}s start with {}; give more of the id", matches, noun,
         in_quotes(text));
  }
  return *std::ranges::find_if(all, starts);
}

}  // namespace driftless

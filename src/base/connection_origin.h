// These choose the connection to drop when too many wait, so that a host displaces only its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace driftless {

/// Returns the part of a numeric HOST:PORT that one party controls: an IPv4 address, or the first
/// half of an IPv6 address. The result is good only for comparing.
std::string origin_of(std::string_view address);

/// Finds the first item whose origin has the most items in `waiting`, which must not be empty.
template <class Range, class Origin>
auto first_of_busiest_origin(Range& waiting, Origin origin) {
  std::map<std::string_view, std::size_t> counts;
  for (const auto& each : waiting) {
    ++counts[std::invoke(origin, each)];
  }
  return std::ranges::max_element(
      waiting, {}, [&](const auto& each) { return counts.at(std::invoke(origin, each)); });
}

}  // namespace driftless

// Which connection gives way when too many wait: a flood from one host displaces only its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace driftless {

/// What one party controls of a numeric HOST:PORT: an IPv4 address, or the first half of an IPv6
/// one. The result is good only for comparing.
std::string origin_of(std::string_view address);

/// The first of those in `waiting` whose origin has the most there. `waiting` is not empty.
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

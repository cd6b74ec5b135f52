// Relative paths with slashes, such as a file's key. The top directory is "".
#pragma once

#include <string>
#include <string_view>

namespace driftless::paths {

inline std::string parent_of(std::string_view key) {
  const std::size_t slash = key.rfind('/');
  return std::string(slash == std::string_view::npos ? "" : key.substr(0, slash));
}

inline std::string_view base_name(std::string_view key) { return key.substr(key.rfind('/') + 1); }

inline std::string child_of(std::string_view directory, std::string_view name) {
  return std::string(directory).append(directory.empty() ? "" : "/").append(name);
}

/// Whether `key` is `directory` or lies under it.
inline bool within(std::string_view key, std::string_view directory) {
  return directory.empty() || (key.starts_with(directory) &&
                               (key.size() == directory.size() || key[directory.size()] == '/'));
}

/// Calls `visit` for each item of a map or set, ordered by key, that lies under `directory`.
template <class Ordered, class Visit>
void for_each_under(Ordered& items, const std::string& directory, Visit visit) {
  // '0' is the byte after '/'.
  const auto end = directory.empty() ? items.end() : items.lower_bound(directory + '0');
  for (auto item = items.lower_bound(child_of(directory, "")); item != end; ++item) {
    visit(*item);
  }
}

/// Whether `holds` is true of any directory above `key`. It starts at the nearest and ends at "".
template <class Predicate>
bool any_ancestor(std::string key, Predicate holds) {
  while (!key.empty()) {
    key = parent_of(key);
    if (holds(key)) {
      return true;
    }
  }
  return false;
}

}  // namespace driftless::paths

#include "sim/folder/ignore_model.h"

#include <optional>

#include "base/files/paths.h"

namespace driftless::sim {
namespace {

bool pattern_matches(std::string_view pattern, std::string_view name, bool is_directory) {
  if (pattern.ends_with('/')) {
    return is_directory && name == pattern.substr(0, pattern.size() - 1);
  }
  return pattern.starts_with('*') ? name.ends_with(pattern.substr(1)) : name == pattern;
}

/// The last line that matches decides.
std::optional<bool> verdict_of(std::string_view rules, std::string_view name, bool is_directory) {
  std::optional<bool> verdict;
  while (!rules.empty()) {
    const std::string_view line = rules.substr(0, rules.find_first_of("\r\n"));
    rules.remove_prefix(std::min(rules.size(), line.size() + 1));
    const bool negated = line.starts_with('!');
    if (pattern_matches(line.substr(negated ? 1 : 0), name, is_directory)) {
      verdict = !negated;
    }
  }
  return verdict;
}

}  // namespace

bool is_rules_file(std::string_view key) { return paths::base_name(key) == rules_name; }

bool is_unreadable_rules(const std::string& key, const Listed& item) {
  return is_rules_file(key) && item.data &&
         (!item.inode->is_file() || item.data->bytes.find('\0') != std::string::npos);
}

bool is_ignored(const Listing& listing, const std::string& key, bool is_directory) {
  const std::string parent = paths::parent_of(key);
  if (!parent.empty() && is_ignored(listing, parent, true)) {
    return true;
  }
  std::optional<bool> verdict;
  const bool unreadable = paths::any_ancestor(key, [&](const std::string& directory) {
    const auto rules = listing.find(paths::child_of(directory, rules_name));
    if (rules == listing.end() || !rules->second.data) {
      return false;
    }
    if (!verdict) {
      verdict = verdict_of(rules->second.data->bytes, paths::base_name(key), is_directory);
    }
    return is_unreadable_rules(rules->first, rules->second);
  });
  return unreadable || verdict.value_or(false);
}

bool are_rules_open(const Listing& listing, const std::string& key) {
  return paths::any_ancestor(key, [&](const std::string& directory) {
    const auto rules = listing.find(paths::child_of(directory, rules_name));
    return rules != listing.end() && rules->second.open;
  });
}

}  // namespace driftless::sim

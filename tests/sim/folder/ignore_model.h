// What the users' ignore files mean, worked out apart from the product's matcher. It knows only the
// few patterns that they write.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sim/folder/fs/listing.h"

namespace driftless::sim {

constexpr std::string_view rules_name = ".driftlessignore";
constexpr std::array<std::string_view, 7> user_patterns{"*.env", "*.env", "*.env", "!*.env",
                                                        "!*",    "e/",    "b"};

bool is_rules_file(std::string_view key);
/// Whether the item is an ignore file that is not text. Then nothing beside or under it is sent.
bool is_unreadable_rules(const std::string& key, const Listed& item);
/// Whether the rules in the listing keep the key from being sent.
bool is_ignored(const Listing& listing, const std::string& key, bool is_directory = false);
/// Whether a program is known to have one of the ignore files above the key open for writing.
bool are_rules_open(const Listing& listing, const std::string& key);

}  // namespace driftless::sim

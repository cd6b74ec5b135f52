// The kinds of file system that a volume can be, and what they do to names.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <string>
#include <string_view>

namespace driftless::sim {

enum class Format : std::uint8_t {
  posix,
  case_folding,
  /// It folds case, drops a name's trailing dots and refuses colons. It has two-second times, and
  /// no links, modes or atomic exchange. Its inode numbers change when it is mounted.
  fat,
};

inline std::string_view name_of(Format format) {
  if (format == Format::posix) {
    return "POSIX";
  }
  return format == Format::fat ? "FAT" : "case-folding";
}

inline bool refuses(Format format, std::string_view name) {
  return format == Format::fat && name.find(':') != std::string_view::npos;
}

/// The name that a new file gets when it is given this one.
inline std::string_view stored_name(Format format, std::string_view name) {
  return format == Format::fat ? name.substr(0, name.find_last_not_of('.') + 1) : name;
}

inline bool is_same_name(Format format, std::string_view one, std::string_view other) {
  const auto fold = [&](unsigned char letter) {
    return format == Format::posix ? letter : std::tolower(letter);
  };
  return std::ranges::equal(stored_name(format, one), stored_name(format, other), {}, fold, fold);
}

}  // namespace driftless::sim

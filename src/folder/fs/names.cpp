#include "folder/fs/names.h"

#include <algorithm>
#include <cctype>

#include "base/limits.h"
#include "driftless/error.h"
#include "model/text.h"

namespace driftless::folder {
namespace {

template <class Predicate>
bool any_component(std::string_view key, Predicate matches) {
  for (std::size_t begin = 0; begin <= key.size();) {
    const std::size_t end = std::min(key.find('/', begin), key.size());
    if (matches(key.substr(begin, end - begin))) {
      return true;
    }
    begin = end + 1;
  }
  return false;
}

}  // namespace

bool is_reserved(std::string_view key) {
  return any_component(key, [](std::string_view name) {
    return std::equal(name.begin(), name.end(), reserved_name.begin(), reserved_name.end(),
                      [](unsigned char given, char lower) { return std::tolower(given) == lower; });
  });
}

std::optional<FileStat> try_look(FileTree& disk, const std::string& key) {
  try {
    return disk.look(key);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_key(std::string_view path) { return path.size() <= limits::key_bytes && is_utf8(path); }

std::string_view name_fault(std::string_view key) {
  if (!is_utf8(key)) {
    return "its name is not UTF-8; rename it";
  }
  if (key.size() > limits::key_bytes) {
    return "its path is too long for a key; move it";
  }
  if (any_component(key, [](auto name) { return name.size() > limits::file_name_bytes; })) {
    return "its name is too long for a file";
  }
  if (is_reserved(key)) {
    return "the name .driftless is reserved";
  }
  return {};
}

}  // namespace driftless::folder

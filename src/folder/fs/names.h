// A file's key is its path inside the folder. The folder itself is "".
#pragma once

#include <string_view>

#include "base/files/paths.h"
#include "platform/file_tree.h"

namespace driftless::folder {

using namespace paths;
using platform::FileTree;

/// Holds the marker, the trash and files on their way in. Nothing of this name is ever synced.
constexpr std::string_view reserved_name = ".driftless";
constexpr std::string_view ignore_name = ".driftlessignore";

/// Whether any component is `reserved_name`, in any case.
bool is_reserved(std::string_view key);
inline bool is_ignore_file(std::string_view key) { return base_name(key) == ignore_name; }
/// As `FileTree::look`, for a key whose troubles must not hold up another: nothing if it fails.
std::optional<FileStat> try_look(FileTree& disk, const std::string& key);
/// Whether a path on the disk can be a key.
bool is_key(std::string_view path);
/// Why a path cannot be both a key and a file; empty if it can.
std::string_view name_fault(std::string_view key);

}  // namespace driftless::folder

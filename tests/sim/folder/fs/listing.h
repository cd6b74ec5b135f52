// All that is on a volume at one moment. The invariants judge each change by two listings.
#pragma once

#include <map>
#include <string>

#include "sim/folder/fs/inode.h"

namespace driftless::sim {

struct Listed {
  InodePtr inode;
  Data data;  ///< Null for a directory.
  FileMode mode = 0;
  /// Whether the group (040) and others (004) can read it, given the directories above it.
  FileMode readers = 0;
  bool covered = false;  ///< It is a mount point, or lies under one.
  bool open = false;     ///< A lease would show that it is open for writing.
  std::int64_t mtime_ns = 0;

  /// Empty files are all alike, and none of them is a version.
  [[nodiscard]] bool has_bytes() const { return data && !data->bytes.empty(); }
  [[nodiscard]] Digest hash() const { return data ? data->cid.hash.digest : Digest(); }
};

/// By key.
using Listing = std::map<std::string, Listed>;

/// Of the folder's own directory, it has the files that are not staged, and no directories.
Listing listing_of(const Inode& root, bool hides_writers);
/// Its content, for a trace.
std::string describe(const Listed& item);

inline bool is_staged(std::string_view key) {
  return key.starts_with(".driftless/staging") || key.starts_with(".driftless/links");
}
inline bool is_internal(std::string_view key) {
  return key == ".driftless" || key.starts_with(".driftless/");
}

/// Whether the listing has the key with the same content.
inline bool has_same(const Listing& listing, const std::string& key, const Listed& item) {
  const auto found = listing.find(key);
  return found != listing.end() && found->second.hash() == item.hash();
}

}  // namespace driftless::sim

#include "sim/folder/fs/listing.h"

#include <fmt/core.h>

#include "base/files/paths.h"

namespace driftless::sim {
namespace {

/// `above` has the readers of the directory, and whether it is covered.
void list_under(const Inode& directory, const std::string& key, const Listed& above,
                bool hides_writers, Listing& listing) {
  const unsigned readers = above.readers & (directory.mode & 011U) << 2U;
  for (const auto& [name, inode] : directory.children) {
    std::string child = paths::child_of(key, name);
    Listed item{
        .inode = inode,
        .data = inode->data,
        .mode = inode->mode,
        .readers = static_cast<FileMode>(inode->is_directory() ? readers : readers & inode->mode),
        .covered = above.covered || inode->is_mount_point,
        .open = inode->writers > 0 && !hides_writers,
        .mtime_ns = inode->mtime_ns};
    if (inode->is_directory() && !is_staged(child)) {
      list_under(*inode, child, item, hides_writers, listing);
    }
    if (!inode->is_directory() || !is_internal(child)) {
      listing.emplace(std::move(child), std::move(item));
    }
  }
}

}  // namespace

Listing listing_of(const Inode& root, bool hides_writers) {
  Listing listing;
  list_under(root, "", {.readers = 044}, hides_writers, listing);
  return listing;
}

std::string describe(const Listed& item) {
  if (!item.data) {
    return "a directory";
  }
  return fmt::format("{} ({} bytes{})", short_name(item.data->cid.hash), item.data->bytes.size(),
                     item.inode->is_file() ? "" : ", a symlink");
}

}  // namespace driftless::sim

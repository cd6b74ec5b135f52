#include "sim/folder/invariants/private_stays_private.h"

#include <set>
#include <tuple>

#include "sim/folder/ignore_model.h"

namespace driftless::sim {
namespace {

bool is_users_file(const std::string& key, const Listed& item) {
  return item.has_bytes() && item.inode->is_file() && !is_internal(key);
}

}  // namespace

void PrivateStaysPrivate::Readers::add_files(const Listing& listing) {
  for (const auto& [key, item] : listing) {
    if (item.data && !is_internal(key)) {
      of_inode[item.inode] |= item.readers;
      of_key[key] |= item.readers;
    }
  }
}

void PrivateStaysPrivate::Readers::check(const DiskChange& change) const {
  for (const auto& [key, item] : change.after) {
    const auto require = [&](const auto& known, const auto& name, std::string_view model) {
      if (const auto found = known.find(name);
          found != known.end() && (item.readers & ~found->second) != 0) {
        violate("private stays private: on n{}, more users can read {} at {} than {}",
                change.device.host(), describe(item), key, model);
      }
    };
    if (item.has_bytes() && item.inode->is_file()) {
      require(of_bytes, item.hash(), "could read those bytes");
      require(of_inode, item.inode, "before it moved");
      if (change.before.contains(key) && change.before.at(key).inode->is_file()) {
        require(of_key, key, "the file that it replaces");
      }
    }
  }
}

/// Removing one of several copies does not close the bytes to those who could read that one.
void PrivateStaysPrivate::Readers::forget_changed(const DiskChange& change) {
  std::set<std::tuple<InodePtr, Digest, FileMode>> known;
  std::set<Digest> gone;
  for (const auto& [key, item] : change.before) {
    known.emplace(item.inode, item.hash(), item.readers);
    if (!is_internal(key)) {
      gone.insert(item.hash());
    }
  }
  for (const auto& [key, item] : change.after) {
    if (!known.contains({item.inode, item.hash(), item.readers})) {
      of_bytes.erase(item.hash());
    } else if (!is_internal(key) && has_same(change.before, key, item)) {
      gone.erase(item.hash());
    }
  }
  for (const Digest& hash : gone) {
    of_bytes.erase(hash);
  }
}

void PrivateStaysPrivate::disk_changed(const DiskChange& change) {
  Readers& readers = readers_[change.device.host()];
  if (change.cause != Cause::node) {
    readers.forget_changed(change);
  } else if (change.device.options().format != Format::fat) {
    readers.check(change);
    for (const auto& [key, item] : change.after) {
      if (!has_same(change.before, key, item)) {
        readers.placed[key] = item.inode;
      }
    }
  }
  readers.add_files(change.after);
}

void PrivateStaysPrivate::turn_begins(Device& device, Request /*request*/) {
  Readers& readers = readers_[device.host()];
  readers.of_inode.clear();
  readers.of_key.clear();
  readers.add_files(device.listing());
  for (const auto& [key, item] : device.listing()) {
    // A file that a user has moved here may match an old entry of this key by chance.
    const auto placed = readers.placed.find(key);
    const bool is_as_placed = placed != readers.placed.end() && placed->second == item.inode &&
                              !item.inode->written_by_user;
    const auto is_its_entry = [&](const EntryLog::Item& logged) {
      return logged.hash() == item.hash() && (logged.author == device.host() || is_as_placed);
    };
    if (is_users_file(key, item) && std::ranges::any_of(log_.of(key), is_its_entry) &&
        !is_ignored(device.listing(), key)) {
      readers.of_bytes.try_emplace(item.hash());
    }
  }
  for (const auto& [key, item] : device.listing()) {
    if (is_users_file(key, item) && readers.of_bytes.contains(item.hash())) {
      readers.of_bytes[item.hash()] |= item.readers;
    }
  }
}

}  // namespace driftless::sim

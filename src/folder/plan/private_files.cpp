#include "folder/plan/private_files.h"

#include <algorithm>

#include "base/files/paths.h"

namespace driftless::folder {
namespace {

/// For each key. A peer that renames a file offline is seldom more saves behind than this.
constexpr std::size_t remembered_versions = 32;

}  // namespace

FileMode reachable_through(FileMode directory) {
  return static_cast<FileMode>(owner_permissions | ((directory & 010U) != 0 ? 070U : 0) |
                               ((directory & 01U) != 0 ? 07U : 0));
}

FileMode reachable_at(const std::string& key,
                      const std::function<FileMode(const std::string&)>& mode_of_directory) {
  FileMode reachable = all_permissions;
  for (auto above = paths::parent_of(key); !above.empty(); above = paths::parent_of(above)) {
    reachable &= reachable_through(mode_of_directory(above));
  }
  return reachable;
}

PrivateFiles::PrivateFiles(Node& node, const SpaceId& space)
    : notes_(node, space, NoteTable::Kind::private_files) {
  notes_.read([&](const std::string& key, Decoder& value) {
    for (std::vector<File>& files = files_[key]; !value.done();) {
      files.push_back({static_cast<FileMode>(value.varint()), static_cast<FileMode>(value.varint()),
                       value.id<Digest>()});
      by_content_.emplace(files.back().hash, key);
    }
  });
}

FileMode PrivateFiles::mode_of(const std::string& key, bool is_directory) const {
  const auto found = files_.find(key);
  const bool known =
      found != files_.end() && (found->second.back().hash == Digest()) == is_directory;
  return known ? found->second.back().mode : all_permissions;
}

std::vector<PrivateFiles::Match> PrivateFiles::find(const Digest& hash, std::size_t most) const {
  std::vector<Match> matches;
  for (auto found = by_content_.lower_bound({hash, ""});
       found != by_content_.end() && found->first == hash && matches.size() < most; ++found) {
    const std::string& key = found->second;
    const File& file = *std::ranges::find(files_.at(key), hash, &File::hash);
    matches.push_back({key, file.mode, file.reachable});
  }
  return matches;
}

void PrivateFiles::put(const std::string& key, FileMode mode, FileMode reachable,
                       const Digest& hash) {
  std::vector<File>& files = files_[key];
  std::erase_if(files, [&](const File& file) { return file.hash == hash; });
  if (files.size() == remembered_versions) {
    by_content_.erase({files.front().hash, key});
    files.erase(files.begin());
  }
  files.push_back({mode, reachable, hash});
  by_content_.emplace(hash, key);
  Encoder value;
  for (const File& file : files) {
    value.varint(file.mode).varint(file.reachable).id(file.hash);
  }
  notes_.set(key, value.take());
}

void PrivateFiles::put_open(const std::string& key) {
  if (files_.contains(key)) {
    put(key, all_permissions, all_permissions, Digest());
  }
}

}  // namespace driftless::folder

#include "folder/plan/private_files.h"

#include <algorithm>

namespace driftless::folder {
namespace {

/// For each key. A peer that renames a file offline is seldom more saves behind than this.
constexpr std::size_t remembered_versions = 32;

}  // namespace

PrivateFiles::PrivateFiles(Node& node, const SpaceId& space)
    : notes_(node, space, NoteTable::Kind::private_files) {
  notes_.read([&](const std::string& key, Decoder& value) {
    for (std::vector<File>& files = files_[key]; !value.done();) {
      files.push_back({static_cast<FileMode>(value.varint()), value.id<Digest>()});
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
    matches.push_back({key, std::ranges::find(files_.at(key), hash, &File::hash)->mode});
  }
  return matches;
}

void PrivateFiles::put(const std::string& key, FileMode mode, const Digest& hash) {
  std::vector<File>& files = files_[key];
  std::erase_if(files, [&](const File& file) { return file.hash == hash; });
  if (files.size() == remembered_versions) {
    by_content_.erase({files.front().hash, key});
    files.erase(files.begin());
  }
  files.push_back({mode, hash});
  by_content_.emplace(hash, key);
  Encoder value;
  for (const File& file : files) {
    value.varint(file.mode).id(file.hash);
  }
  notes_.set(key, value.take());
}

void PrivateFiles::put_open(const std::string& key) {
  if (files_.contains(key)) {
    put(key, all_permissions, Digest());
  }
}

}  // namespace driftless::folder

#include "folder/plan/private_files.h"

namespace driftless::folder {

PrivateFiles::PrivateFiles(Node& node, const SpaceId& space)
    : notes_(node, space, NoteTable::Kind::private_files) {
  notes_.read([&](const std::string& key, Decoder& value) {
    insert(key, {static_cast<FileMode>(value.varint()), value.id<Digest>()});
  });
}

FileMode PrivateFiles::mode_of(const std::string& key, bool is_directory) const {
  const auto found = files_.find(key);
  const bool known = found != files_.end() && (found->second.hash == Digest()) == is_directory;
  return known ? found->second.mode : all_permissions;
}

std::optional<std::string> PrivateFiles::key_with(const Digest& hash) const {
  const auto found = by_content_.lower_bound({hash, ""});
  return found != by_content_.end() && found->first == hash ? std::optional(found->second)
                                                            : std::nullopt;
}

void PrivateFiles::put(const std::string& key, FileMode mode, const Digest& hash) {
  erase(key);
  insert(key, {mode, hash});
  notes_.set(key, Encoder().varint(mode).id(hash).take());
}

void PrivateFiles::insert(const std::string& key, const File& file) {
  files_.emplace(key, file);
  by_content_.emplace(file.hash, key);
}

void PrivateFiles::erase(const std::string& key) {
  if (const auto file = files_.extract(key)) {
    by_content_.erase({file.mapped().hash, key});
    notes_.set(key, std::nullopt);
  }
}

}  // namespace driftless::folder

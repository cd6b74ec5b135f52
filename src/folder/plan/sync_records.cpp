#include "folder/plan/sync_records.h"

#include <cstring>

namespace driftless::folder {
namespace {

/// Git deletes its loose objects by the thousand whenever it packs them.
bool is_git_object(std::string_view key) {
  return key.find(".git/objects/") != std::string_view::npos;
}

std::uint64_t number_of(const Digest& hash) {
  std::uint64_t number = 0;
  std::memcpy(&number, hash.data.data(), sizeof number);
  return number;
}

void encode(Encoder& out, const Version& version) {
  out.byte(static_cast<std::uint8_t>(version.content.kind)).id(version.content.hash);
  out.varint(version.content.size).flag(version.executable);
  out.fixed64(static_cast<std::uint64_t>(version.mtime_ns));
}

Bytes encode(const SyncRecord& record) {
  Encoder out;
  record.stat.encode(out);
  out.flag(record.dormant).flag(record.synced.has_value());
  if (record.synced) {
    encode(out, *record.synced);
  }
  out.flag(record.intent.has_value());
  if (record.intent) {
    encode(out.byte(static_cast<std::uint8_t>(record.intent->way)), record.intent->version);
  }
  if (record.reread || record.merging || record.stat.mode != all_permissions) {
    out.flag(record.reread).flag(record.merging).varint(record.stat.mode);
  }
  return out.take();
}

Version decode_version(Decoder& in) {
  return {.content = {static_cast<Kind>(in.byte()), in.id<Digest>(), in.varint()},
          .executable = in.flag(),
          .mtime_ns = static_cast<std::int64_t>(in.fixed64())};
}

SyncRecord decode(Decoder& in) {
  SyncRecord record{.stat = FileStat::decode(in), .dormant = in.flag()};
  if (in.flag()) {
    record.synced = decode_version(in);
  }
  if (in.flag()) {
    record.intent = Intent{static_cast<Intent::Way>(in.byte()), decode_version(in)};
  }
  if (!in.done()) {
    record.reread = in.flag();
    record.merging = in.flag();
    record.stat.mode = static_cast<FileMode>(in.varint());
  }
  in.finish();
  return record;
}

}  // namespace

SyncRecords::SyncRecords(Node& node, const SpaceId& space, const Traits& traits)
    : notes_(node, space, NoteTable::Kind::records), traits_(traits), private_files_(node, space) {
  notes_.read([&](std::string key, Decoder& value) {
    index(*records_.emplace_hint(records_.end(), std::move(key), decode(value)), true);
  });
}

const SyncRecord& SyncRecords::of(const std::string& key) const {
  static const SyncRecord none;
  const auto found = records_.find(key);
  return found == records_.end() ? none : found->second;
}

bool SyncRecords::is_current(const SyncRecord& record, const FileStat& stat) const {
  return record.describes(stat) && !record.intent && !record.reread && !record.merging &&
         record.stat.mode == (traits_.is_private(stat) ? stat.mode : all_permissions);
}

bool SyncRecords::counted(const std::string& key) const {
  return !of(key).synced.value_or(Version{}).is_directory() && !is_git_object(key);
}

bool SyncRecords::any_under(const std::string& directory) const {
  return records_.lower_bound(directory + '/') != records_.lower_bound(directory + '0');
}

std::vector<std::string> SyncRecords::keys_at(const Index& index, std::uint64_t number,
                                              std::size_t most) {
  std::vector<std::string> keys;
  for (auto item = index.lower_bound({number, {}});
       item != index.end() && item->first == number && keys.size() < most; ++item) {
    keys.emplace_back(item->second);
  }
  return keys;
}

std::vector<std::string> SyncRecords::with_inode(std::uint64_t inode, std::size_t most) const {
  return keys_at(by_inode_, inode, most);
}

std::vector<std::string> SyncRecords::with_content(const Digest& hash, std::size_t most) const {
  return keys_with(by_content_, hash, most);
}

std::vector<std::string> SyncRecords::dormant_with_content(const Digest& hash) const {
  return keys_with(dormant_by_content_, hash, a_few);
}

std::vector<std::string> SyncRecords::keys_with(const Index& index, const Digest& hash,
                                                std::size_t most) const {
  auto keys = keys_at(index, number_of(hash), most);
  std::erase_if(keys, [&](const std::string& key) {
    return of(key).synced.value_or(Version{}).content.hash != hash;
  });
  return keys;
}

void SyncRecords::index(const Map::value_type& item, bool present) {
  const auto change = [&](Index& changed, std::uint64_t number) {
    if (present) {
      changed.emplace(number, item.first);
    } else {
      changed.erase({number, item.first});
    }
  };
  const SyncRecord& record = item.second;
  if (record.synced && !record.synced->is_directory()) {
    change(by_inode_, record.stat.inode);
    if (!is_git_object(item.first)) {
      present ? ++files_ : --files_;
    }
    change(record.dormant ? dormant_by_content_ : by_content_,
           number_of(record.synced->content.hash));
  }
}

void SyncRecords::set(const std::string& key, SyncRecord record) {
  if (!traits_.is_private(record.stat)) {
    record.stat.mode = all_permissions;
  }
  const SyncRecord& old = of(key);
  const bool empty = !record.synced && !record.intent && !record.merging;
  if (empty ? !records_.contains(key) : old == record && old.stat.mode == record.stat.mode) {
    return;
  }
  if (old.synced && (!record.synced || record.synced->content != old.synced->content)) {
    remember_if_private(key, old);
  }
  notes_.set(key, empty ? std::nullopt : std::optional(encode(record)));
  const auto item = records_.try_emplace(key).first;
  index(*item, false);
  if (empty) {
    records_.erase(item);
  } else {
    item->second = record;
    index(*item, true);
  }
}

void SyncRecords::remember_if_private(const std::string& key, const SyncRecord& old) {
  const auto is_private_directory = [&](const std::string& above) {
    return of(above).synced ? of(above).stat.mode != all_permissions
                            : private_files_.mode_of(above, true) != all_permissions;
  };
  if (old.stat.mode != all_permissions || any_ancestor(key, is_private_directory)) {
    private_files_.put(key, old.stat.mode, old.synced.value_or(Version{}).content.hash);
  } else {
    private_files_.put_open(key);
  }
}

void SyncRecords::save() {
  private_files_.save();
  notes_.save();
}

}  // namespace driftless::folder

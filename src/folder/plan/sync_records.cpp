#include "folder/plan/sync_records.h"

namespace driftless::folder {
namespace {

/// Git deletes its loose objects by the thousand whenever it packs them.
bool is_git_object(std::string_view key) {
  return key.find(".git/objects/") != std::string_view::npos;
}

bool counts_as_file(const std::string& key, const SyncRecord& record) {
  return record.is_file() && !is_git_object(key);
}

}  // namespace

SyncRecords::SyncRecords(Node& node, const SpaceId& space, const Traits& traits)
    : traits_(traits),
      private_files_(node, space),
      table_({node, space, NoteTable::Kind::records}, {},
             [this](const std::string& key, const SyncRecord& record) {
               files_ += counts_as_file(key, record) ? 1U : 0U;
             }) {}

void SyncRecords::for_each_key(const std::function<void(const std::string&)>& visit) {
  for (auto key = key_from(""); key; key = key_from(*key + '\0')) {
    visit(*key);
    shed();
  }
}

const SyncRecord& SyncRecords::of(const std::string& key) const {
  static const SyncRecord none;
  const SyncRecord* found = table_.find(key);
  return found != nullptr ? *found : none;
}

bool SyncRecords::is_current(const SyncRecord& record, const FileStat& stat) const {
  return record.describes(stat) && !record.intent && !record.reread && !record.merging &&
         record.stat.mode == (traits_.is_private(stat) ? stat.mode : all_permissions);
}

bool SyncRecords::counted(const std::string& key) const { return counts_as_file(key, of(key)); }

bool SyncRecords::any_under(const std::string& directory) const {
  return key_from(directory + '/').value_or("").starts_with(directory + '/');
}

std::vector<std::string> SyncRecords::with_inode(std::uint64_t inode, std::size_t most) const {
  return table_.with_inode(inode, most);
}

std::vector<std::string> SyncRecords::with_content(const Digest& hash, std::size_t most) const {
  return table_.with_content(hash, false, most);
}

std::vector<std::string> SyncRecords::dormant_with_content(const Digest& hash) const {
  return table_.with_content(hash, true, a_few);
}

void SyncRecords::set(const std::string& key, SyncRecord record) {
  if (!traits_.is_private(record.stat)) {
    record.stat.mode = all_permissions;
  }
  const SyncRecord& old = of(key);
  const bool empty = !record.synced && !record.intent && !record.merging;
  if (empty ? table_.find(key) == nullptr : old == record && old.stat.mode == record.stat.mode) {
    return;
  }
  if (old.synced && (!record.synced || record.synced->content != old.synced->content)) {
    remember_if_private(key, old);
  }
  files_ -= counts_as_file(key, old) ? 1U : 0U;
  files_ += counts_as_file(key, record) ? 1U : 0U;
  table_.put(key, empty ? nullptr : &record);
}

void SyncRecords::remember_if_private(const std::string& key, const SyncRecord& old) {
  const auto mode_of_directory = [&](const std::string& above) {
    return of(above).synced ? of(above).stat.mode : private_files_.mode_of(above, true);
  };
  const auto is_private_directory = [&](const std::string& above) {
    return mode_of_directory(above) != all_permissions;
  };
  if (old.stat.mode != all_permissions || any_ancestor(key, is_private_directory)) {
    private_files_.put(key, old.stat.mode, reachable_at(key, mode_of_directory),
                       old.synced.value_or(Version{}).content.hash);
  } else {
    private_files_.put_open(key);
  }
}

void SyncRecords::save() {
  private_files_.save();
  table_.save();
}

}  // namespace driftless::folder

#include "sim/folder/entry_log.h"

namespace driftless::sim {

Digest EntryLog::Item::hash() const {
  const auto meta = decode_meta(entry.meta);
  return !entry.cid || (meta && meta->kind == FileMeta::Kind::directory) ? Digest()
                                                                         : entry.cid->hash.digest;
}

bool EntryLog::Item::is_newer_than(const Item& other) const {
  return entry.writer == other.entry.writer ? entry.timestamp > other.entry.timestamp
                                            : entry.has_seen(other.entry);
}

const std::vector<EntryLog::Item>& EntryLog::of(const std::string& key) const {
  static const std::vector<Item> none;
  const auto found = items_.find(key);
  return found == items_.end() ? none : found->second;
}

void EntryLog::entry_stored(Device& device, const Entry& entry, bool own) {
  std::vector<Item>& items = items_[entry.key];
  auto item = std::ranges::find(items, entry, &Item::entry);
  if (item == items.end()) {
    item = items.insert(item, {entry, device.host(), {}, own && device.is_revoked});
  }
  if (item->stored.emplace(device.host(), device.now()).second) {
    device.world().narrate("  n{} {} entry {}: {} by n{} at {}", device.host(),
                           own ? "writes" : "gets", entry.key,
                           entry.cid ? item->hash().hex().substr(0, 8) : "deleted", item->author,
                           entry.timestamp % 1'000'000'000);
  }
}

void EntryLog::revoked(Device& owner, Device& member) {
  for (auto& [key, items] : items_) {
    const KeyRow row = owner.space().index().row(position_of(key));
    for (Item& item : items) {
      item.voided |= item.author == member.host() &&
                     std::ranges::find(row.slots, item.entry, &Slot::entry) == row.slots.end();
    }
  }
}

}  // namespace driftless::sim

#include "sim/folder/invariants/nothing_goes_backwards.h"

namespace driftless::sim {

bool NothingGoesBackwards::goes_back(HostId host, const std::string& key, const Digest& shown,
                                     const std::optional<Digest>& placed) const {
  const auto& items = log_.of(key);
  return std::ranges::any_of(items, [&](const EntryLog::Item& item) {
    const auto stored = item.stored.find(host);
    const auto is_passed = [&](const EntryLog::Item& other) {
      return &other == &item || (placed && other.hash() != placed) || item.is_newer_than(other);
    };
    return !item.voided && item.hash() == shown && stored != item.stored.end() &&
           stored->second < turns_.at(host).start && std::ranges::all_of(items, is_passed) &&
           !unapplied_.contains({host, item.entry.id()});
  });
}

void NothingGoesBackwards::disk_changed(const DiskChange& change) {
  const HostId host = change.device.host();
  if (change.cause != Cause::node || !turns_.contains(host)) {
    return;
  }
  auto& removed = turns_.at(host).removed;
  for (const auto& [key, item] : change.before) {
    if (item.data && !is_internal(key) && !has_same(change.after, key, item)) {
      removed[key] = item.hash();
      changed_[{host, key}] = change.device.now();
    }
  }
  for (const auto& [key, item] : change.after) {
    if (is_internal(key) || has_same(change.before, key, item)) {
      continue;
    }
    changed_[{host, key}] = change.device.now();
    const auto old = removed.extract(key);
    const Digest shown = old ? old.mapped() : Digest();
    // A user's own file may come back from the trash.
    if (item.data && !item.inode->written_by_user && shown != item.hash() &&
        goes_back(host, key, shown, item.hash())) {
      violate("nothing goes backwards: n{} puts the older {} at {}", host, describe(item), key);
    }
  }
}

void NothingGoesBackwards::entry_stored(Device& device, const Entry& entry, bool /*own*/) {
  if (!unapplied_.empty()) {
    unapplied_.erase({device.host(), entry.id()});
  }
}

/// The entries that have survived are told of again after this.
void NothingGoesBackwards::started(Device& device) {
  const HostId host = device.host();
  for (const auto& [key, items] : log_.all()) {
    for (const EntryLog::Item& item : items) {
      if (item.author != host && item.stored.contains(host) &&
          item.stored.at(host) > changed_[{host, key}]) {
        unapplied_.emplace(host, item.entry.id());
      }
    }
  }
}

void NothingGoesBackwards::turn_begins(Device& device, Request /*request*/) {
  turns_[device.host()] = {device.now()};
}

void NothingGoesBackwards::turn_ends(Device& device, bool finished) {
  const HostId host = device.host();
  for (const auto& [key, hash] : turns_.at(host).removed) {
    // A file makes way for a directory that peers have files in.
    const auto under = log_.all().lower_bound(key + '/');
    const bool clashes = under != log_.all().end() && under->first.starts_with(key + '/');
    if (finished && !clashes && goes_back(host, key, hash, std::nullopt)) {
      violate("nothing goes backwards: n{} removes {}, which has no newer entry", host, key);
    }
  }
  turns_.erase(host);
}

}  // namespace driftless::sim

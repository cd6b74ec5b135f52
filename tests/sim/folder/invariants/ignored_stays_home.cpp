#include "sim/folder/invariants/ignored_stays_home.h"

#include "sim/folder/ignore_model.h"

namespace driftless::sim {
namespace {

bool has_other_rules(const Listing& one, const Listing& other) {
  return std::ranges::any_of(one, [&](const auto& each) {
    const auto& [key, item] = each;
    return is_rules_file(key) && (!has_same(other, key, item) || other.at(key).open != item.open);
  });
}

bool may_be_sent(const Listing& listing, const std::string& key) {
  return !is_internal(key) && !is_ignored(listing, key) && !are_rules_open(listing, key);
}

}  // namespace

void IgnoredStaysHome::disk_changed(const DiskChange& change) {
  if (change.cause == Cause::node) {
    return;
  }
  note_saves(change);
  // A power cut can undo a user's rename, too.
  const bool new_rules =
      change.cause == Cause::user && (has_other_rules(change.before, change.after) ||
                                      has_other_rules(change.after, change.before));
  for (const auto& [key, item] : change.after) {
    const auto home = homes_.find(item.hash());
    if (home != homes_.end() &&
        (home->second != change.device.host() ||
         ((new_rules || !has_same(change.before, key, item)) && may_be_sent(change.after, key)))) {
      homes_.erase(home);
    }
  }
}

void IgnoredStaysHome::note_saves(const DiskChange& change) {
  for (const auto& [key, item] : change.after) {
    if (item.has_bytes() && known_.insert(item.hash()).second && change.cause == Cause::user &&
        !is_internal(key) && !is_rules_file(key) && is_ignored(change.after, key) &&
        !are_rules_open(change.after, key)) {
      homes_.emplace(item.hash(), change.device.host());
    }
  }
}

void IgnoredStaysHome::turn_begins(Device& device, Request request) {
  if (!request.confirm) {
    return;
  }
  for (const auto& [key, item] : device.listing()) {
    if (!is_ignored(device.listing(), key)) {
      homes_.erase(item.hash());
    }
  }
}

void IgnoredStaysHome::entry_stored(Device& device, const Entry& entry, bool /*own*/) {
  if (entry.cid && homes_.contains(entry.cid->hash.digest)) {
    violate("ignored stays home: n{} sends {} as {}", device.host(), short_name(entry.cid->hash),
            entry.key);
  }
}

}  // namespace driftless::sim

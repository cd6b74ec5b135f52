#include "sync/entries/recent_entries.h"

#include "base/limits.h"

namespace driftless {

AnnouncedId announced_id(ByteView id) {
  Decoder in(id, "announcement");
  return {in.fixed64(), in.fixed64()};
}

void RecentEntries::note(const CommitEffects& effects) {
  for (const EntryId& admitted : effects.admitted) {
    if (const AnnouncedId id = announced_id(admitted.bytes()); recent_.insert(id).second) {
      order_.push_back(id);
    }
    if (order_.size() > limits::recent_entries) {
      recent_.erase(order_.front());
      order_.pop_front();
    }
  }
  if (effects.recompare) {
    recent_.clear();
    order_.clear();
  }
}

Instant RecentEntries::free_at(const AnnouncedId& id) const {
  const auto claim = claims_.find(id);
  return claim == claims_.end() ? Instant::min() : claim->second;
}

}  // namespace driftless

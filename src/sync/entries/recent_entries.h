#pragma once

#include <list>
#include <map>
#include <unordered_set>

#include "base/clock.h"
#include "store/space_state.h"

namespace driftless {

/// The first half of an entry's or record's id.
using AnnouncedId = std::pair<std::uint64_t, std::uint64_t>;
AnnouncedId announced_id(ByteView id);

/// Remembers the entries that have lately arrived or are being pulled, so that only one of the
/// neighbours that announce an entry is asked for it. A forgotten entry is merely pulled twice.
class RecentEntries {
 public:
  void note(const CommitEffects& effects);
  [[nodiscard]] bool has(const AnnouncedId& id) const { return recent_.contains(id); }

  /// Returns when another session may pull `id`. That is at once unless one is pulling it already.
  [[nodiscard]] Instant free_at(const AnnouncedId& id) const;
  void claim(const AnnouncedId& id, Instant until) { claims_[id] = until; }
  void release(const AnnouncedId& id) { claims_.erase(id); }

 private:
  struct Hasher {
    std::size_t operator()(const AnnouncedId& id) const noexcept { return id.first; }
  };

  std::unordered_set<AnnouncedId, Hasher> recent_;
  std::list<AnnouncedId> order_;
  std::map<AnnouncedId, Instant> claims_;
};

}  // namespace driftless

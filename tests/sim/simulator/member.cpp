#include "sim/simulator/member.h"

#include "base/limits.h"

namespace driftless::sim {
namespace {

bool travels_inline(const Blob& blob) {
  return blob.cid.is_plain() && blob.bytes.size() <= limits::inline_bytes;
}

}  // namespace

Draft draft_of(std::string key, const Blob& blob) {
  if (travels_inline(blob)) {
    return Draft::inline_value(std::move(key), blob.bytes);
  }
  return {.key = std::move(key), .cid = blob.cid, .size = blob.bytes.size()};
}

Blob Member::put(const std::string& key, std::uint64_t size) {
  Blob blob = machine_.world().catalog.plain(size);
  put(key, blob);
  return blob;
}

std::vector<Cid> Member::put_many(const std::string& prefix, std::size_t count,
                                  std::uint64_t size) {
  std::vector<Draft> drafts;
  std::vector<Blob> blobs;
  std::vector<Cid> cids;
  for (std::size_t i = 0; i < count; ++i) {
    const Blob& blob = blobs.emplace_back(machine_.world().catalog.plain(size));
    drafts.push_back(draft_of(prefix + std::to_string(i), blob));
    cids.push_back(blob.cid);
  }
  write(std::move(drafts), blobs);
  return cids;
}

std::vector<Cid> Member::name_many(const std::string& prefix, std::size_t count) {
  std::vector<Draft> drafts;
  std::vector<Cid> cids;
  for (std::size_t i = 0; i < count; ++i) {
    cids.push_back(Cid::plain(id_cast<Digest>(machine_.world().dice.seed())));
    drafts.push_back({.key = prefix + std::to_string(i), .cid = cids.back(), .size = kib});
  }
  write(std::move(drafts));
  return cids;
}

void Member::write(std::vector<Draft> drafts, std::span<const Blob> blobs,
                   std::optional<AuthorId> author) {
  std::set<Hash> inlined;
  for (const Draft& draft : drafts) {
    if (draft.cid && draft.cid->is_plain() && draft.size <= limits::inline_bytes) {
      inlined.insert(draft.cid->hash);
    } else if (draft.cid) {
      machine_.world().catalog.note_named(draft.key, *draft.cid);
    }
  }
  std::set<Hash> supplied;
  std::vector<Sealed> written;
  const bool returned = change([&](Space& space) {
    Store& store = space.store();
    EntryBuilder builder(space, author.value_or(store.authors().default_author()));
    for (Draft& draft : drafts) {
      builder.add(std::move(draft));
    }
    std::vector<StoredBlob> stored;
    for (const Blob& blob : blobs) {
      if (!inlined.contains(blob.cid.hash) && supplied.insert(blob.cid.hash).second) {
        stored.push_back(store.blobs().put(blob.cid.hash, blob.bytes));
      }
    }
    Parcel parcel = builder.seal();
    written = parcel.sealed;
    space.admit(std::move(parcel), local_origin, stored);
  });
  if (!returned) {
    return;
  }
  for (const Sealed& sealed : written) {
    for (const Entry& entry : sealed.entries) {
      receipts_[{entry.key, entry.writer}] = {entry,
                                              entry.cid && supplied.contains(entry.cid->hash)};
    }
  }
}

bool Member::change(const std::function<void(Space&)>& call) {
  return machine_.act([&] {
    call(space());
    machine_.store().sync();
  });
}

void Member::note_config(const SpaceConfig& config) {
  ever_followed_ = ever_followed_ | config.follows();
  ++config_version_;
}

void Member::note_grant(const std::string& prefix) {
  ever_granted_ = ever_granted_ | prefix_ranges(prefix);
}

void Member::configure(const std::function<void(SpaceConfig&)>& edit) {
  SpaceConfig config = space().config();
  edit(config);
  note_config(config);
  change([&](Space& space) { space.configure(config); });
}

void Member::set_policy(const std::string& policy) {
  configure([&](SpaceConfig& config) { config.policy = Policy::parse(policy); });
}

void Member::set_scopes(const std::vector<std::string>& scopes) {
  configure([&](SpaceConfig& config) {
    config.scopes.clear();
    std::ranges::transform(scopes, std::back_inserter(config.scopes), Scope::parse);
  });
}

void Member::pin(const Member& peer) {
  configure([&](SpaceConfig& config) {
    const PinnedPeer pinned{.addresses = {peer.machine().address()}};
    if (std::ranges::find(config.peers, pinned) == config.peers.end()) {
      config.peers.push_back(pinned);
    }
  });
}

void Member::join_again(const Ticket& ticket) {
  note_grant(std::get<Grant>(ticket.chain.back().body).prefix);
  change([&](Space& space) { join_space(space.store(), ticket, space.config()); });
}

void Member::collect_garbage() {
  change([](Space& space) {
    Collector collector(space.store(), Collector::Reason::asked);
    while (collector.step()) {
    }
  });
}

KeyRow Member::row(const std::string& key) const { return space().index().row(position_of(key)); }

bool Member::holds(const Cid& cid) const { return space().content().find(cid.hash).held(); }

bool Member::holds(const Blob& blob) const {
  const std::optional<StoredBlob> stored = space().content().open(blob.cid.hash);
  return stored && machine_.store().blobs().read(*stored, 0, stored->location.size) == blob.bytes;
}

std::vector<std::string> Member::keys(const Range& range) const {
  std::vector<std::string> live;
  space().index().scan(range, [&](ByteView position, const KeyRow& row) {
    if (row.live()) {
      live.push_back(key_at(position));
    }
    return true;
  });
  return live;
}

std::size_t Member::transient_events(Event::Type type) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      machine_.transient_events(), [&](const TransientEvent& transient_event) {
        return transient_event.space == space_ && transient_event.event.type == type;
      }));
}

}  // namespace driftless::sim

#include "store/access/voiding.h"

#include <algorithm>

#include "store/index/admission.h"
#include "store/index/entry_builder.h"
#include "store/store.h"

namespace driftless {
namespace {

struct VoidingRow {
  std::optional<RecordId> reseal_after;
  Bytes next_seal;  ///< A key of the seals table.

  [[nodiscard]] Bytes encode() const {
    return Encoder().sized(reseal_after ? reseal_after->bytes() : "").raw(next_seal).take();
  }
  static VoidingRow decode(ByteView bytes) {
    Decoder in(bytes, "voiding row");
    const ByteView verdict = in.sized();
    return {verdict.empty() ? std::nullopt : std::optional(RecordId::from_bytes(verdict)),
            Bytes(in.rest())};
  }
};

}  // namespace

void Voiding::queue_writers(const std::optional<RecordId>& issued) {
  SpaceState& state = space_.parts_->state;
  const AccessList& access_list = space_.access_list();
  const bool member = space_.rights().member;
  for (const auto& [writer, known] : access_list.grants()) {
    if (known.grant.role != Role::author || !access_list.voided_by(writer) ||
        (!member && is_own(writer)) || state.tables.voiding.get(writer.bytes()) ||
        state.tables.seal_uses.first(1, starting_with(writer.bytes())).empty()) {
      continue;
    }
    state.tables.voiding.put(writer.bytes(), VoidingRow{issued, Bytes(writer.bytes())}.encode());
    ++state.totals.voiding;
  }
}

void Voiding::step() {
  SpaceState& state = space_.parts_->state;
  const auto [writer_key, encoded] = state.tables.voiding.first(1).at(0);
  const auto writer = WriterId::from_bytes(writer_key);
  VoidingRow progress = VoidingRow::decode(encoded);

  const auto next =
      state.tables.seals.first(1, {progress.next_seal, starting_with(writer_key).end});
  if (next.empty()) {
    state.tables.voiding.erase(writer_key);
    --state.totals.voiding;
    // The owner's seals on the same entries could not be admitted before these were removed.
    state.effects.recompare = state.totals.voiding == 0;
    return;
  }
  progress.next_seal = just_after(next.front().first);
  state.tables.voiding.put(writer_key, progress.encode());

  const SealRow row = SealRow::decode(next.front().second);
  if (row.seal.after) {
    return;
  }
  if (progress.reseal_after && space_.config().owner_key) {
    reseal(row, *progress.reseal_after);
  } else if (is_own(writer)) {
    write_anew(row);
  } else {
    await_reseals(row);
  }
  remove(row);
}

bool Voiding::is_own(const WriterId& writer) const {
  return space_.access_list().node_of(writer) == space_.store().node_id();
}

std::vector<Slot> Voiding::slots_of(const SealRow& row, bool heads_only) const {
  const SealKey seal = Seals::key_of(row.seal.id(space_.id()));
  std::vector<Slot> slots;
  for (const std::string& key : row.keys) {
    const KeyRow found = space_.index().row(position_of(key));
    for (const Slot& slot : heads_only ? found.heads() : std::span(found.slots)) {
      if (slot.entry.writer == row.seal.writer && slot.seal == seal) {
        slots.push_back(slot);
      }
    }
  }
  return slots;
}

void Voiding::reseal(const SealRow& row, const RecordId& verdict) {
  std::vector<Entry> entries;
  for (Slot& slot : slots_of(row, false)) {
    entries.push_back(std::move(slot.entry));
  }
  Admission(space_).run({.sealed = seal_all(space_.id(), std::move(entries),
                                            KeyPair(*space_.config().owner_key), verdict)},
                        local_origin);
}

void Voiding::write_anew(const SealRow& row) {
  Store& store = space_.store();
  const AuthorId author = space_.access_list().author_of(row.seal.writer);
  EntryBuilder builder(space_,
                       store.authors().has(author) ? author : store.authors().default_author());
  const Ranges writable = space_.rights().writable;
  for (const Slot& slot : slots_of(row, true)) {
    if (writable.contains(position_of(slot.entry.key))) {
      builder.repeat(slot);
    }
  }
  Admission(space_).run(builder.seal(), local_origin);
}

void Voiding::await_reseals(const SealRow& row) {
  Table& voided = space_.parts_->state.tables.voided;
  for (const Slot& head : slots_of(row, true)) {
    const Position position = position_of(head.entry.key);
    voided.put(position, voided.get(position).value_or("").append(head.id.bytes()));
  }
}

void Voiding::remove(const SealRow& row) {
  for (const Slot& slot : slots_of(row, false)) {
    const Position position = position_of(slot.entry.key);
    space_.edit_key(position, [&](KeyRow& found) {
      space_.vacate(position, slot);
      space_.parts_->feed.append({.kind = FeedRow::Kind::voided, .position = position});
      std::erase_if(found.slots, [&](const Slot& each) { return each.id == slot.id; });
      return true;
    });
  }
}

}  // namespace driftless

#include "store/index/admission.h"

#include <algorithm>
#include <tuple>

#include "base/fail.h"
#include "base/limits.h"
#include "base/log.h"
#include "store/access/voiding.h"
#include "store/store.h"

namespace driftless {
namespace {

/// The grant that a record rests on.
std::optional<GrantId> grant_under(const ControlRecord& record) {
  if (const auto* grant = std::get_if<Grant>(&record.body)) {
    return grant->parent;
  }
  if (const auto* address = std::get_if<AddressRecord>(&record.body)) {
    return address->grant;
  }
  return std::nullopt;
}

/// Only an address record can take the place of another.
bool replaces(const RecordId& id, const ControlRecord& record, const RecordRow& stored) {
  const auto* address = std::get_if<AddressRecord>(&record.body);
  return address != nullptr &&
         std::tie(address->timestamp, id) >
             std::tie(std::get<AddressRecord>(stored.record.body).timestamp, stored.id);
}

/// Whatever is admitted is passed on, so it must fit in a frame beside what is there already.
void check_size(const ControlRecord& record) {
  constexpr std::size_t most = limits::frame_bytes - limits::frame_budget_bytes - 8 * kib;
  Encoder encoded;
  record.encode(encoded);
  if (encoded.view().size() > most) {
    fail(ErrorCode::denied, "a control record is over {} KiB", most / kib);
  }
}

void check_writer(const Grant& grant, const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    if (grant.role != Role::author || grant.access != Access::write ||
        !under_prefix(entry.key, grant.prefix)) {
      fail(ErrorCode::denied, "the writer of {} has no grant to write it", in_quotes(entry.key));
    }
  }
}

}  // namespace

void Admission::run(Parcel parcel, Origin origin) {
  now_ = space_.store().environment().clock();
  // Grants come in any order. Settling them first keeps their entries out of the stash.
  admit_parcel({.records = std::move(parcel.records)}, origin);
  admit_freed();
  admit_parcel({.sealed = std::move(parcel.sealed)}, origin);
}

void Admission::admit_freed() {
  for (; !freed_.empty(); freed_.pop_front()) {
    try {
      admit_parcel(std::move(freed_.front().parcel), freed_.front().origin);
    } catch (const Error& error) {
      // A forgery in the stash must not keep out the grant that exposes it. Each item is one
      // record or one seal, which is checked before anything is written.
      if (error.code() != ErrorCode::denied) {
        throw;
      }
      log::warn("dropped from the stash: {}", error.what());
    }
  }
}

void Admission::admit_parcel(Parcel parcel, Origin origin) {
  for (ControlRecord& record : parcel.records) {
    admit_record(std::move(record), origin);
  }
  for (Sealed& sealed : parcel.sealed) {
    admit_sealed(std::move(sealed), origin);
  }
}

void Admission::admit_record(ControlRecord record, Origin origin) {
  Space::Parts& parts = *space_.parts_;
  const RecordId id = record.id(space_.id());
  const Position position = record.position(space_.id());
  const auto stored = parts.index.record(position);
  if (stored && !replaces(id, record, *stored)) {
    return;
  }
  check_size(record);
  if (const auto needed = grant_under(record);
      needed && parts.access_list.grant(*needed) == nullptr) {
    stash(*needed, {.records = {std::move(record)}}, origin);
    return;
  }
  check_signature(signer_of(record), id.bytes(), record.signature, origin);

  const Seq seq =
      parts.feed.replace(stored ? stored->seq : 0, {.origin = origin, .position = position});
  parts.index.put_record(position, {id, seq, record}, stored);
  parts.access_list.add(id, record);
  parts.state.effects.admitted.push_back(id_cast<EntryId>(id));
  take_effect(id, record, origin);
}

PublicKey Admission::signer_of(const ControlRecord& record) const {
  const AccessList& access_list = space_.access_list();
  if (const auto* address = std::get_if<AddressRecord>(&record.body)) {
    const Grant& grant = *access_list.grant(address->grant);
    if (grant.role != Role::node || grant.subject != id_cast<PublicKey>(address->node)) {
      fail(ErrorCode::denied, "an address record names a grant that is not its node's");
    }
    return grant.subject;
  }
  const auto* grant = std::get_if<Grant>(&record.body);
  if (grant != nullptr && grant->parent) {
    const Grant& parent = *access_list.grant(*grant->parent);
    if (!parent.may_issue(*grant) ||
        access_list.chain(*grant->parent).size() >= limits::chain_grants) {
      fail(ErrorCode::denied,
           "a grant gives more than its parent may, or its chain is over {} long",
           limits::chain_grants);
    }
    return parent.subject;
  }
  if (grant != nullptr && grant->role == Role::author) {
    fail(ErrorCode::denied, "an author's grant must come from a node");
  }
  return id_cast<PublicKey>(space_.id());
}

void Admission::take_effect(const RecordId& id, const ControlRecord& record, Origin origin) {
  Space::Parts& parts = *space_.parts_;
  if (const auto* address = std::get_if<AddressRecord>(&record.body)) {
    parts.state.effects.moved.push_back(address->node);
    return;
  }
  const auto* grant = std::get_if<Grant>(&record.body);
  const bool to_node = grant != nullptr && grant->role == Role::node;
  parts.state.effects.access |= grant == nullptr || to_node;
  if (to_node) {
    // A further grant changes what a member has to offer, as a new address record would.
    parts.state.effects.moved.push_back(id_cast<NodeId>(grant->subject));
  }
  if (grant == nullptr) {
    parts.state.effects.verdict = true;
    Voiding(space_).queue_writers(origin == local_origin ? std::optional(id) : std::nullopt);
  } else if (to_node && grant->subject == space_.store().identity().public_key()) {
    Voiding(space_).queue_writers(std::nullopt);
  }
  for (Stash::Item& item : parts.stash.take(id)) {
    freed_.push_back(std::move(item));
  }
}

void Admission::admit_sealed(Sealed sealed, Origin origin) {
  Space::Parts& parts = *space_.parts_;
  std::vector<SealTree::Leaf> leaves;
  leaves.reserve(sealed.entries.size());
  for (std::size_t i = 0; i < sealed.entries.size(); ++i) {
    leaves.emplace_back(sealed.indices[i], sealed.entries[i].id());
  }
  SealRow row{.seal = sealed.seal, .tree = SealTree(sealed.seal.count, leaves, sealed.proof)};
  Seal& seal = row.seal;

  const Grant* grant = parts.access_list.grant(seal.writer);
  if (grant == nullptr || (seal.after && parts.access_list.verdict(*seal.after) == nullptr)) {
    stash(grant == nullptr ? seal.writer : *seal.after, {.sealed = {std::move(sealed)}}, origin);
    return;
  }
  if (!seal.after && parts.access_list.voided_by(seal.writer)) {
    return;
  }
  check_writer(*grant, sealed.entries);
  seal.root = origin == local_origin ? seal.root : row.tree.root();
  const Digest seal_id = seal.id(space_.id());
  const SealKey seal_key = Seals::key_of(seal_id);
  auto stored = parts.seals.find(seal.writer, seal_key);
  if (!stored || stored->seal != seal) {
    check_signature(seal.after ? id_cast<PublicKey>(space_.id()) : grant->subject, seal_id.bytes(),
                    seal.signature, origin);
  }

  for (std::size_t i = 0; i < leaves.size(); ++i) {
    std::string key = sealed.entries[i].key;
    if (place({.entry = std::move(sealed.entries[i]),
               .id = leaves[i].second,
               .seal = seal_key,
               .leaf = leaves[i].first,
               .resealed = seal.after.has_value()},
              origin)) {
      row.keys.push_back(std::move(key));
    }
  }
  if (!row.keys.empty()) {
    result_.entries += row.keys.size();
    parts.seals.use(seal_key, std::move(row), std::move(stored));
  }
}

bool Admission::place(Slot slot, Origin origin) {
  // A local write follows entries that were admitted, even if the clock has gone back since.
  if (origin != local_origin && too_far_ahead(slot.entry.timestamp)) {
    return false;
  }
  const Position position = position_of(slot.entry.key);
  bool placed = false;
  space_.edit_key(position, [&](KeyRow& row) {
    const auto old = std::ranges::find(row.slots, slot.entry.writer,
                                       [](const Slot& each) { return each.entry.writer; });
    if (old == row.slots.end()) {
      space_.fill(position, slot, origin, nullptr);
      row.slots.push_back(std::move(slot));
      return placed = true;
    }
    // Under the owner's seal, even an older entry beats one that is only waiting to be voided.
    const bool old_is_void =
        slot.resealed && !old->resealed && space_.access_list().voided_by(slot.entry.writer);
    if (old_is_void ||
        std::tie(slot.entry.timestamp, slot.id) > std::tie(old->entry.timestamp, old->id)) {
      space_.fill(position, slot, origin, &*old);
      *old = std::move(slot);
      placed = true;
    }
    return placed;
  });
  return placed;
}

void Admission::check_signature(const PublicKey& key, ByteView digest, const Signature& signature,
                                Origin origin) const {
  if (origin != local_origin && !space_.store().environment().verify(key, digest, signature)) {
    fail(ErrorCode::denied, "a seal or a control record has a bad signature");
  }
}

void Admission::stash(const RecordId& awaited, Parcel parcel, Origin origin) {
  if (!space_.parts_->stash.put(awaited, {std::move(parcel), origin})) {
    result_.overflowed = true;
  }
}

bool Admission::too_far_ahead(Timestamp timestamp) const {
  return timestamp > now_ && timestamp - now_ > limits::clock_lead;
}

}  // namespace driftless

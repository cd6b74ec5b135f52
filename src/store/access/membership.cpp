#include "store/access/membership.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/fail.h"
#include "base/limits.h"
#include "base/log.h"

namespace driftless {
namespace {

KeyPair owner_key_of(const Space& space) {
  if (!space.config().owner_key) {
    fail(ErrorCode::denied,
         "only the owner of {} can revoke, and the owner key is not on this node",
         in_quotes(space.config().name));
  }
  return KeyPair(*space.config().owner_key);
}

/// Returns a closing that keeps the invite's valid direct grants, except those in `leaving`.
/// Returns nothing if they are too many to list.
std::optional<ControlRecord> closing_of(const Space& space, const GrantId& invite,
                                        const std::vector<GrantId>& leaving) {
  const KeyPair owner = owner_key_of(space);
  Closing closing{.invite = invite};
  for (const auto& [id, issued] : space.access_list().grants()) {
    if (issued.grant.parent == invite && !space.access_list().voided_by(id) &&
        std::ranges::find(leaving, id) == leaving.end()) {
      closing.staying.push_back(id);
    }
  }
  if (closing.staying.size() > limits::closing_grants) {
    return std::nullopt;
  }
  return ControlRecord::sign(space.id(), closing, owner);
}

/// What earlier verdicts void must be gone first, or this one would have it re-sealed.
void pronounce(Space& space, std::vector<ControlRecord> verdicts) {
  space.finish_work();
  space.admit({.records = std::move(verdicts)}, local_origin);
}

bool rests_on(const AccessList& access_list, const GrantId& id,
              const std::vector<GrantId>& ancestors) {
  for (auto at = access_list.grant(id)->parent; at; at = access_list.grant(*at)->parent) {
    if (std::ranges::find(ancestors, *at) != ancestors.end()) {
      return true;
    }
  }
  return false;
}

/// Leaves out what no node, this one included, would be able to decode.
void trim(AddressRecord& record) {
  if (record.name.size() > limits::name_bytes || !is_printable(record.name)) {
    record.name.clear();
  }
  std::erase_if(record.addresses, std::not_fn(is_address_text));
  record.addresses.resize(std::min(record.addresses.size(), limits::addresses));
  record.relays.resize(std::min(record.relays.size(), limits::addresses));
}

/// Of this node's grants that may issue `invite`, the one nearest to the owner.
GrantId parent_for(const Space& space, const Grant& invite) {
  const AccessList& access_list = space.access_list();
  const std::string name = in_quotes(space.config().name);
  std::vector<GrantId> held = access_list.grants_of(space.store().node_id());
  if (held.empty()) {
    fail(ErrorCode::denied, "the owner of {} has revoked this node, so it cannot invite", name);
  }
  std::erase_if(held, [&](const GrantId& id) { return !access_list.grant(id)->may_issue(invite); });
  if (held.empty()) {
    fail(ErrorCode::denied, "this node cannot pass on more access to {} than it has itself", name);
  }
  const auto length = [&](const GrantId& id) { return access_list.chain(id).size(); };
  const GrantId parent = std::ranges::min(held, {}, length);
  // The invite, the joiner's node and its author each add a link.
  if (length(parent) + 3 > limits::chain_grants) {
    fail(ErrorCode::denied,
         "this node is too many invites away from the owner of {} to invite others", name);
  }
  return parent;
}

ControlRecord sign_invite(const Space& space, const KeyPair& key, Access access,
                          std::string prefix) {
  Grant grant{.role = Role::invite,
              .subject = key.public_key(),
              .access = access,
              .prefix = std::move(prefix)};
  if (const std::optional<Seed>& owner_key = space.config().owner_key) {
    return ControlRecord::sign(space.id(), grant, KeyPair(*owner_key));
  }
  grant.parent = parent_for(space, grant);
  return ControlRecord::sign(space.id(), grant, space.store().identity());
}

/// The records that let the node `heir` do all that this one may.
std::vector<ControlRecord> grants_for_heir(const Space& space, const PublicKey& heir) {
  if (const std::optional<Seed>& owner_key = space.config().owner_key) {
    const Grant grant{.subject = heir, .access = Access::write};
    return {ControlRecord::sign(space.id(), grant, KeyPair(*owner_key))};
  }
  if (!space.rights().member) {
    fail(ErrorCode::denied, "the owner of {} has revoked this node; first join it again or drop it",
         in_quotes(space.config().name));
  }
  // Its voided writes are written anew only while the old identity is this node's.
  if (space.totals().voiding > 0) {
    fail(ErrorCode::denied, "a revocation in {} is under way; 'driftless verify' finishes it",
         in_quotes(space.config().name));
  }
  // A node cannot grant to a node, so each grant goes through an invite whose key is not kept.
  std::vector<ControlRecord> records;
  for (const GrantId& id : space.access_list().widest_grants_of(space.store().node_id())) {
    const Grant& held = *space.access_list().grant(id);
    const KeyPair key(space.store().environment().random.seed());
    records.push_back(sign_invite(space, key, held.access, held.prefix));
    const Grant grant{records.back().id(space.id()), Role::node, heir, held.access, held.prefix};
    records.push_back(ControlRecord::sign(space.id(), grant, key));
  }
  return records;
}

}  // namespace

Space& own_space(Store& store, const std::string& name, const Seed& owner_key, bool just_created) {
  const KeyPair owner(owner_key);
  const auto id = id_cast<SpaceId>(owner.public_key());
  const Grant grant{.subject = store.identity().public_key(), .access = Access::write};
  std::vector<ControlRecord> records = {ControlRecord::sign(id, grant, owner)};
  Space* space = store.find(id);
  if (space == nullptr) {
    return store.add_space({.id = id, .name = name, .owner_key = owner_key}, std::move(records),
                           just_created);
  }
  SpaceConfig config = space->config();
  config.owner_key = owner_key;
  space->admit({.records = std::move(records)}, local_origin);
  space->configure(std::move(config));
  return *space;
}

Space& join_space(Store& store, const Ticket& ticket, const SpaceConfig& config) {
  const auto& invite = std::get<Grant>(ticket.chain.back().body);
  const Grant grant{ticket.chain.back().id(ticket.space), Role::node, store.identity().public_key(),
                    invite.access, invite.prefix};
  std::vector<ControlRecord> records = ticket.chain;
  records.push_back(ControlRecord::sign(ticket.space, grant, KeyPair(ticket.invite_key)));
  Space* space = store.find(ticket.space);
  if (space == nullptr) {
    return store.add_space(config, std::move(records), false);
  }
  for (const ControlRecord& record : records) {
    if (space->access_list().directly_voided_by(record.id(ticket.space),
                                                std::get<Grant>(record.body))) {
      fail(ErrorCode::denied, "the owner has revoked this ticket; ask for a new one");
    }
  }
  check_chain(ticket.space, records);
  space->admit({.records = std::move(records)}, local_origin);
  return *space;
}

Ticket issue_invite(Space& space, Access access, const std::string& prefix) {
  Store& store = space.store();
  const Seed invite_key = store.environment().random.seed();
  const ControlRecord record =
      sign_invite(space, KeyPair(invite_key), access, normal_prefix(prefix));
  space.admit({.records = {record}}, local_origin);
  return {.space = space.id(),
          .name = space.config().name,
          .invite_key = invite_key,
          .chain = space.access_list().chain(record.id(space.id())),
          .issuer = store.node_id()};
}

void close_invite(Space& space, const GrantId& invite) {
  const Grant* grant = space.access_list().grant(invite);
  if (grant == nullptr || grant->role != Role::invite) {
    fail(ErrorCode::not_found, "there is no invite {}; see 'driftless invite ls'", invite.hex());
  }
  const auto closing = closing_of(space, invite, {});
  if (!closing) {
    fail(ErrorCode::invalid, "over {} members joined by that ticket, too many to close it",
         limits::closing_grants);
  }
  pronounce(space, {*closing});
}

void revoke_member(Space& space, const NodeId& member) {
  const KeyPair owner = owner_key_of(space);
  const AccessList& access_list = space.access_list();
  const std::vector<GrantId> grants = access_list.grants_of(member);
  if (grants.empty() && access_list.grants_of(member, true).empty()) {
    fail(ErrorCode::not_found, "{} is not a member; see 'driftless member ls'", member.hex());
  }
  if (member == space.store().node_id()) {
    fail(ErrorCode::invalid, "a node cannot revoke itself; do it from another with the owner key");
  }
  std::vector<ControlRecord> verdicts;
  for (const GrantId& id : grants) {
    verdicts.push_back(ControlRecord::sign(space.id(), Revocation{id}, owner));
    const auto invite = access_list.grant(id)->parent;
    if (!invite || rests_on(access_list, id, grants)) {
      continue;
    }
    // A ticket's holder can make too many grants to list, which must not prevent a revocation.
    if (auto closing = closing_of(space, *invite, grants)) {
      verdicts.push_back(std::move(*closing));
    } else {
      log::warn("invite {} stays open: too many members joined by it", invite->hex());
    }
  }
  pronounce(space, std::move(verdicts));
}

std::vector<NodeId> dependants_of(const Space& space, const NodeId& member) {
  const AccessList& access_list = space.access_list();
  const std::vector<GrantId> leaving = access_list.grants_of(member);
  std::set<NodeId> cut_off;
  std::set<NodeId> staying = {member};
  for (const auto& [id, issued] : access_list.grants()) {
    if (issued.grant.role == Role::node && !access_list.voided_by(id)) {
      (rests_on(access_list, id, leaving) ? cut_off : staying)
          .insert(id_cast<NodeId>(issued.grant.subject));
    }
  }
  std::erase_if(cut_off, [&](const NodeId& node) { return staying.contains(node); });
  return {cut_off.begin(), cut_off.end()};
}

NodeId renew_identity(Store& store) {
  const KeyPair heir(store.environment().random.seed());
  std::map<SpaceId, std::vector<ControlRecord>> grants;
  for (const auto& [id, space] : store.spaces()) {
    grants[id] = grants_for_heir(*space, heir.public_key());
  }
  for (auto& [id, records] : grants) {
    store.find(id)->admit({.records = std::move(records)}, local_origin);
  }
  store.replace_identity(heir.seed());
  return id_cast<NodeId>(heir.public_key());
}

void publish_address(Space& space, const Advertisement& advertisement, bool afresh) {
  Store& store = space.store();
  const std::vector<GrantId> grants = space.access_list().grants_of(store.node_id());
  if (grants.empty()) {
    return;
  }
  AddressRecord record{.node = store.node_id(),
                       .grant = grants.front(),
                       .name = advertisement.name,
                       .addresses = advertisement.addresses,
                       .relays = advertisement.relays,
                       .follows = space.config().follows(),
                       .selects = space.selects()};
  trim(record);
  if (const AddressRecord* standing = space.access_list().address_of(record.node)) {
    record.timestamp = standing->timestamp;
    if (!afresh && record == *standing) {
      return;
    }
  }
  record.timestamp = std::max(record.timestamp + 1, store.environment().clock());
  space.admit({.records = {ControlRecord::sign(space.id(), record, store.identity())}},
              local_origin);
}

}  // namespace driftless

// Invites and members.
#include <map>
#include <tuple>

#include "node/local_node.h"

namespace driftless {
namespace {

/// Of a member's several grants, the greatest by this fills `access` and `prefix`.
auto rank(const MemberInfo& member) {
  return std::tuple(!member.revoked, member.access, SIZE_MAX - member.prefix.size());
}

std::map<NodeId, MemberInfo> members_of(Turn& turn, const SpaceId& id) {
  const Roster& roster = turn.space(id).roster();
  std::map<NodeId, MemberInfo> members;
  for (const auto& [grant_id, issued] : roster.grants()) {
    if (issued.grant.role != Role::node) {
      continue;
    }
    const auto node = id_cast<NodeId>(issued.grant.subject);
    const AddressRecord* record = roster.address_of(node);
    const MemberInfo member{.node = node,
                            .name = record != nullptr ? record->name : "",
                            .access = issued.grant.access,
                            .prefix = issued.grant.prefix,
                            .revoked = roster.voided_by(grant_id).has_value()};
    if (MemberInfo& shown = members.try_emplace(node, member).first->second;
        rank(member) > rank(shown)) {
      shown = member;
    }
  }
  for (auto& [node, member] : members) {
    for (const GrantId& held : roster.widest_grants_of(node)) {
      member.permissions.push_back({roster.grant(held)->access, roster.grant(held)->prefix});
    }
  }
  for (const PeerInfo& peer : turn.engine().peers(id)) {
    if (peer.connected && peer.node && members.contains(*peer.node)) {
      members[*peer.node].connected = true;
    }
  }
  return members;
}

}  // namespace

InviteInfo LocalNode::invite(SpaceId space, Access access, const std::string& prefix) {
  Turn turn(driver_);
  Ticket ticket = issue_invite(turn.space(space), access, prefix);
  ticket.addresses = turn.addresses();
  turn.commit();
  return {.id = ticket.chain.back().id(space),
          .access = access,
          .prefix = normal_prefix(prefix),
          .ticket = ticket.text()};
}

std::vector<InviteInfo> LocalNode::invites(SpaceId space) {
  Turn turn(driver_);
  const Roster& roster = turn.space(space).roster();
  std::vector<InviteInfo> all;
  for (const auto& [id, issued] : roster.grants()) {
    if (issued.grant.role == Role::invite) {
      all.push_back({.id = id,
                     .access = issued.grant.access,
                     .prefix = issued.grant.prefix,
                     .revoked = roster.is_closed(id) || roster.voided_by(id)});
    }
  }
  return all;
}

void LocalNode::revoke_invite(SpaceId space, GrantId invite) {
  driver_.finish_work(space);
  Turn turn(driver_);
  close_invite(turn.space(space), invite);
  turn.commit();
}

std::vector<MemberInfo> LocalNode::members(SpaceId space) {
  Turn turn(driver_);
  std::vector<MemberInfo> all;
  for (auto& [node, member] : members_of(turn, space)) {
    all.push_back(std::move(member));
  }
  return all;
}

std::vector<MemberInfo> LocalNode::dependants(SpaceId space, NodeId member) {
  Turn turn(driver_);
  const auto all = members_of(turn, space);
  std::vector<MemberInfo> cut_off;
  for (const NodeId& node : dependants_of(turn.space(space), member)) {
    cut_off.push_back(all.at(node));
  }
  return cut_off;
}

void LocalNode::revoke_member(SpaceId space, NodeId member) {
  driver_.finish_work(space);
  Turn turn(driver_);
  driftless::revoke_member(turn.space(space), member);
  turn.commit();
}

}  // namespace driftless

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

std::map<NodeId, MemberInfo> members_of(StoreLock& lock, const SpaceId& id) {
  const AccessList& access_list = lock.space(id).access_list();
  std::map<NodeId, MemberInfo> members;
  for (const auto& [grant_id, issued] : access_list.grants()) {
    if (issued.grant.role != Role::node) {
      continue;
    }
    const auto node = id_cast<NodeId>(issued.grant.subject);
    const AddressRecord* record = access_list.address_of(node);
    const MemberInfo member{.node = node,
                            .name = record != nullptr ? record->name : "",
                            .access = issued.grant.access,
                            .prefix = issued.grant.prefix,
                            .revoked = access_list.voided_by(grant_id).has_value()};
    if (MemberInfo& shown = members.try_emplace(node, member).first->second;
        rank(member) > rank(shown)) {
      shown = member;
    }
  }
  for (auto& [node, member] : members) {
    for (const GrantId& held : access_list.widest_grants_of(node)) {
      member.permissions.push_back(
          {access_list.grant(held)->access, access_list.grant(held)->prefix});
    }
  }
  for (const PeerInfo& peer : lock.engine().peers(id)) {
    if (peer.connected && peer.node && members.contains(*peer.node)) {
      members[*peer.node].connected = true;
    }
  }
  return members;
}

}  // namespace

InviteInfo LocalNode::invite(SpaceId space, Access access, const std::string& prefix) {
  StoreLock lock(driver_);
  Ticket ticket = issue_invite(lock.space(space), access, prefix);
  ticket.addresses = lock.addresses();
  lock.commit();
  return {.id = ticket.chain.back().id(space),
          .access = access,
          .prefix = normal_prefix(prefix),
          .ticket = ticket.text()};
}

std::vector<InviteInfo> LocalNode::invites(SpaceId space) {
  StoreLock lock(driver_);
  const AccessList& access_list = lock.space(space).access_list();
  std::vector<InviteInfo> all;
  for (const auto& [id, issued] : access_list.grants()) {
    if (issued.grant.role == Role::invite) {
      all.push_back({.id = id,
                     .access = issued.grant.access,
                     .prefix = issued.grant.prefix,
                     .revoked = access_list.is_closed(id) || access_list.voided_by(id)});
    }
  }
  return all;
}

void LocalNode::revoke_invite(SpaceId space, GrantId invite) {
  driver_.finish_work(space);
  StoreLock lock(driver_);
  close_invite(lock.space(space), invite);
  lock.commit();
}

std::vector<MemberInfo> LocalNode::members(SpaceId space) {
  StoreLock lock(driver_);
  std::vector<MemberInfo> all;
  for (auto& [node, member] : members_of(lock, space)) {
    all.push_back(std::move(member));
  }
  return all;
}

std::vector<MemberInfo> LocalNode::dependants(SpaceId space, NodeId member) {
  StoreLock lock(driver_);
  const auto all = members_of(lock, space);
  std::vector<MemberInfo> cut_off;
  for (const NodeId& node : dependants_of(lock.space(space), member)) {
    cut_off.push_back(all.at(node));
  }
  return cut_off;
}

void LocalNode::revoke_member(SpaceId space, NodeId member) {
  driver_.finish_work(space);
  StoreLock lock(driver_);
  driftless::revoke_member(lock.space(space), member);
  lock.commit();
}

}  // namespace driftless

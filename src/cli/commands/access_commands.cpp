#include <algorithm>

#include "api/operations/access.h"
#include "api/operations/node.h"
#include "base/fail.h"
#include "cli/command.h"
#include "cli/invocation.h"
#include "cli/output/describe.h"
#include "cli/output/text.h"

namespace driftless::cli {
namespace {

std::string prefix_text(const std::string& prefix) {
  return prefix.empty() ? "/" : printable(prefix);
}

Row row_of(const InviteInfo& invite) {
  return {fields_of(invite),
          {short_id(invite.id), std::string(name_of(invite.access)), prefix_text(invite.prefix),
           invite.revoked ? "revoked" : "open"}};
}

Row row_of(const MemberInfo& member, bool is_this_node) {
  std::vector<std::string> others;
  for (const auto& [access, prefix] : member.permissions) {
    if (access != member.access || prefix != member.prefix) {
      others.push_back(fmt::format("{} {}", name_of(access), prefix_text(prefix)));
    }
  }
  std::string state = member.connected ? "connected" : "not connected";
  if (member.revoked || is_this_node) {
    state = member.revoked ? "revoked" : "this node";
  }
  if (!others.empty()) {
    state += "; may also " + joined(others, ", ");
  }
  return {fields_of(member),
          {short_id(member.node), member.name.empty() ? "-" : printable(member.name),
           std::string(name_of(member.access)), prefix_text(member.prefix), state}};
}

/// The one item whose id starts with `start`. `kind` is the command whose `ls` shows them.
template <class Item, class ItemId>
Item pick(const std::vector<Item>& items, ItemId Item::* id, const std::string& start,
          std::string_view kind) {
  const Item* found = nullptr;
  for (const Item& item : items) {
    if (!start.empty() && (item.*id).hex().starts_with(start)) {
      if (found != nullptr && found->*id != item.*id) {
        fail(ErrorCode::invalid, "several {}s' ids start with {}; give more of it", kind,
             in_quotes(start));
      }
      found = &item;
    }
  }
  if (found == nullptr) {
    fail(ErrorCode::not_found, "no {0} has the id {1}; '{0} ls' lists them", kind,
         in_quotes(start));
  }
  return *found;
}

void invite(Invocation& call) {
  // An empty prefix would open the whole space, and is far more often an unset variable.
  if (call.has("--prefix") && call.text("--prefix").empty()) {
    fail(ErrorCode::invalid, "--prefix is empty; leave it out to invite to the whole space");
  }
  const SpaceInfo space = call.space();
  const InviteInfo made =
      call.run(api::CreateInvite{call.has("--write"), call.text("--prefix")}, {}, space.id).invite;
  call.print(fields_of(made).add("ticket", made.ticket), made.ticket);
  if (Output::is_terminal()) {
    call.note(fmt::format("Anyone with this ticket can {} {}{}: driftless join TICKET",
                          made.access == Access::write ? "read and write" : "read",
                          made.prefix.empty() ? "" : in_quotes(made.prefix) + " in ",
                          title_of(space)));
  }
  if (call.run(api::GetNode()).info.addresses.empty()) {
    call.note(
        "The ticket has no address, as this node has never listened. Start 'driftless serve', then "
        "invite again, or have others add --peer HOST:PORT when they join.");
  } else if (call.daemon() == nullptr) {
    call.note("No daemon is running; start 'driftless serve' so that others can reach this node.");
  }
}

void list_invites(Invocation& call) {
  std::vector<Row> rows;
  for (const InviteInfo& each : call.run(api::ListInvites())) {
    rows.push_back(row_of(each));
  }
  call.print({"INVITE", "ACCESS", "PREFIX", "STATE"}, rows);
}

void revoke_invite(Invocation& call) {
  auto found = pick(call.run(api::ListInvites()), &InviteInfo::id, call.text("INVITE"), "invite");
  call.run(api::RevokeInvite{found.id});
  found.revoked = true;
  call.print(fields_of(found),
             fmt::format("Revoked the invite {}. Members that this node has heard of stay.",
                         short_id(found.id)));
}

void list_members(Invocation& call) {
  const NodeId self = call.run(api::GetNode()).info.id;
  std::vector<Row> rows;
  for (const MemberInfo& member : call.run(api::ListMembers())) {
    rows.push_back(row_of(member, member.node == self));
  }
  call.print({"NODE", "NAME", "ACCESS", "PREFIX", "STATE"}, rows);
}

/// By id only: members choose their own names, and could take another's.
void revoke_member(Invocation& call) {
  auto member = pick(call.run(api::ListMembers()), &MemberInfo::node, call.text("NODE"), "member");
  std::vector<std::string> cut_off;
  for (const MemberInfo& other : call.run(api::ListDependants{member.node})) {
    cut_off.push_back(other.node.hex() + (other.name.empty() ? "" : " " + in_quotes(other.name)));
  }
  if (!cut_off.empty() && !call.has("--yes")) {
    fail(ErrorCode::invalid, "this also cuts off {} that it invited: {}; add --yes to go on",
         count_text(cut_off.size(), "member"), joined(cut_off, ", "));
  }
  call.run(api::RevokeMember{.node = member.node, .yes = true});
  member.revoked = true;
  member.connected = false;
  member.permissions.clear();
  call.print(fields_of(member),
             fmt::format("Revoked {} and closed its ticket. Its writes that are here stay.",
                         short_id(member.node)));
}

}  // namespace

CommandGroup access_commands() {
  return {"Access",
          {
              {"invite",
               "Print a ticket, with which others can join",
               {space_argument, flag("--write", "Let them write too"),
                option("--prefix", "PREFIX", "Only this key and those under it")},
               invite},
              {"invite ls", "List the invites", {space_argument}, list_invites},
              {"invite revoke",
               "Stop new joins by a ticket",
               {space_argument, argument("INVITE", "Its id, or the start of it")},
               revoke_invite},
              {"member ls", "List the members", {space_argument}, list_members},
              {"member revoke",
               "End a member's access",
               {space_argument, argument("NODE", "Its id, or the start of it"),
                flag("--yes", "Even if that cuts off members that it invited")},
               revoke_member},
          }};
}

}  // namespace driftless::cli

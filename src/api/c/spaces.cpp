// The C ABI: the node, authors, spaces and replication.
#include <algorithm>
#include <filesystem>
#include <utility>

#include "api/c/boundary.h"
#include "base/fail.h"

using namespace driftless;        // NOLINT(google-build-using-namespace): C names are global.
using namespace driftless::capi;  // NOLINT(google-build-using-namespace)

namespace {

NodeOptions node_options(const driftless_options& given) {
  NodeOptions options{.online = !given.offline,
                      .listen = optional_text(given.listen),
                      .settings = {.name = optional_text(given.name),
                                   .upload_limit = given.upload_limit,
                                   .download_limit = given.download_limit,
                                   .quota = given.quota}};
  if (given.advertise != nullptr) {
    options.advertise = {given.advertise};
  }
  if (given.no_discovery) {
    options.discovery = {.members = false, .lan = false, .portmap = false};
  }
  return options;
}

template <class Info>
void visit_names(const std::vector<Info>& all, driftless_name_visitor visit, void* context) {
  require(reinterpret_cast<void*>(visit), "visit");
  for (const Info& info : all) {
    if (!visit(context, info.id.hex().c_str(), info.name.c_str())) {
      break;
    }
  }
}

}  // namespace

driftless_result driftless_open(const char* directory, const driftless_options* options,
                                driftless_node** node) {
  return guard([&] {
    require(static_cast<void*>(node), "node");
    const auto given = read_struct<driftless_options>(options);
    const NodeOptions chosen = node_options(given);
    auto handle = std::make_unique<driftless_node>();
    handle->folder_options.live = chosen.online;
    if (given.trash_keep_ms > 0) {
      handle->folder_options.trash_keep =
          std::chrono::milliseconds(std::min<std::uint64_t>(given.trash_keep_ms, INT64_MAX));
    }
    handle->node = directory == nullptr ? Node::in_memory(chosen)
                                        : Node::open(std::filesystem::absolute(directory), chosen);
    *node = handle.release();
  });
}

void driftless_interrupt(driftless_node* node) {
  guard([&] {
    require(node, "node");
    std::unique_lock lock(node->mutex);
    const std::stop_source blocked = std::exchange(node->interrupt, {});
    lock.unlock();
    blocked.request_stop();
  });
}

void driftless_close(driftless_node* node) { const std::unique_ptr<driftless_node> owned(node); }

driftless_result driftless_node_id(driftless_node* node, char** id) {
  return guard([&] { hand_over(node_of(node).info().id.hex(), id); });
}

driftless_result driftless_node_address(driftless_node* node, char** address) {
  return guard([&] { hand_over(node_of(node).info().listen, address); });
}

driftless_result driftless_renew_identity(const char* directory, char** id) {
  return guard([&] { hand_over(Node::renew_identity(text(directory, "directory")).hex(), id); });
}

// Authors

driftless_result driftless_create_author(driftless_node* node, const char* name, char** id) {
  return guard([&] { hand_over(node_of(node).create_author(text(name, "name")).id.hex(), id); });
}

driftless_result driftless_list_authors(driftless_node* node, driftless_name_visitor visit,
                                        void* context) {
  return guard([&] { visit_names(node_of(node).authors(), visit, context); });
}

driftless_result driftless_set_default_author(driftless_node* node, const char* author) {
  return guard([&] { node_of(node).set_default_author(author_of(node, author)); });
}

driftless_result driftless_export_author(driftless_node* node, const char* author, char** secret) {
  return guard([&] { hand_over(node_of(node).export_author(author_of(node, author)), secret); });
}

driftless_result driftless_import_author(driftless_node* node, const char* secret, char** id) {
  return guard(
      [&] { hand_over(node_of(node).import_author(text(secret, "secret")).id.hex(), id); });
}

driftless_result driftless_remove_author(driftless_node* node, const char* author) {
  return guard([&] { node_of(node).remove_author(author_of(node, author)); });
}

// Spaces

driftless_result driftless_create_space(driftless_node* node, const char* name, char** id) {
  return guard([&] { hand_over(node_of(node).create_space(text(name, "name")).id.hex(), id); });
}

driftless_result driftless_find_space(driftless_node* node, const char* space, char** id) {
  return guard([&] { hand_over(space_of(node, space).hex(), id); });
}

driftless_result driftless_list_spaces(driftless_node* node, driftless_name_visitor visit,
                                       void* context) {
  return guard([&] { visit_names(node_of(node).spaces(), visit, context); });
}

driftless_result driftless_invite(driftless_node* node, const char* space, bool write,
                                  const char* prefix, char** ticket) {
  return guard([&] {
    require(static_cast<void*>(ticket), "ticket");
    const Access access = write ? Access::write : Access::read;
    hand_over(node_of(node).invite(space_of(node, space), access, optional_text(prefix)).ticket,
              ticket);
  });
}

driftless_result driftless_join(driftless_node* node, const char* ticket, const char* name,
                                const char* policy, const char* scope, char** id) {
  return guard([&] {
    JoinOptions options{.name = optional_text(name), .policy = optional_text(policy)};
    if (scope != nullptr) {
      options.scopes = {scope};
    }
    hand_over(node_of(node).join(text(ticket, "ticket"), options).id.hex(), id);
  });
}

driftless_result driftless_revoke_member(driftless_node* node, const char* space,
                                         const char* member) {
  return guard([&] {
    node_of(node).revoke_member(space_of(node, space), NodeId::parse(text(member, "member")));
  });
}

driftless_result driftless_leave_space(driftless_node* node, const char* space) {
  return guard([&] { node_of(node).leave_space(space_of(node, space)); });
}

driftless_result driftless_resume_space(driftless_node* node, const char* space) {
  return guard([&] { node_of(node).resume_space(space_of(node, space)); });
}

driftless_result driftless_drop_space(driftless_node* node, const char* space) {
  return guard([&] { node_of(node).drop_space(space_of(node, space)); });
}

// Replication

driftless_result driftless_get_status(driftless_node* node, const char* space,
                                      driftless_status* status) {
  return guard([&] {
    require(status, "status");
    const Status found = node_of(node).status(space_of(node, space));
    const auto peers = std::ranges::count_if(found.peers, &PeerInfo::connected);
    driftless_status whole{.struct_size = declared_size(status),
                           .keys = found.keys,
                           .entries = found.entries,
                           .conflicts = found.conflicts,
                           .missing = found.missing,
                           .missing_bytes = found.missing_bytes,
                           .peers = static_cast<std::uint64_t>(peers),
                           .seq = found.seq};
    found.fingerprint.copy(whole.fingerprint, sizeof whole.fingerprint - 1);
    std::memcpy(status, &whole, std::min(whole.struct_size, sizeof whole));
  });
}

driftless_result driftless_get_health(driftless_node* node, const char* space, char** stopped,
                                      bool* shared_identity) {
  return guard([&] {
    const Status found = node_of(node).status(space_of(node, space));
    hand_over(found.stopped, stopped);
    if (shared_identity != nullptr) {
      *shared_identity = found.shared_identity;
    }
  });
}

driftless_result driftless_wait(driftless_node* node, const char* space, const char* key,
                                uint64_t timeout_ms) {
  return guard([&] {
    const WaitOptions options{.key = optional_text(key), .patience = patience_of(node, timeout_ms)};
    const WaitResult result = node_of(node).wait(space_of(node, space), options);
    if (!result.done) {
      fail(ErrorCode::incomplete, "timed out: {}", result.pending);
    }
  });
}

driftless_result driftless_sync(driftless_node* node, const char* space, const char* peer,
                                uint64_t timeout_ms) {
  return guard([&] {
    const SyncOptions options{.peer = optional_text(peer),
                              .patience = patience_of(node, timeout_ms)};
    const SyncResult result = node_of(node).sync(space_of(node, space), options);
    if (result.finished == 0) {
      fail(ErrorCode::incomplete, "no peer finished a session: {}",
           result.errors.empty() ? "none is known" : result.errors.front());
    }
    if (result.missing > 0) {
      fail(ErrorCode::incomplete, "{} blobs are still missing", result.missing);
    }
  });
}

driftless_result driftless_set_policy(driftless_node* node, const char* space, const char* policy) {
  return guard(
      [&] { node_of(node).set_policy(space_of(node, space), {.policy = text(policy, "policy")}); });
}

driftless_result driftless_get_policy(driftless_node* node, const char* space, char** policy) {
  return guard([&] { hand_over(node_of(node).policy(space_of(node, space)).policy, policy); });
}

driftless_result driftless_add_scope(driftless_node* node, const char* space, const char* scope) {
  return guard([&] { node_of(node).add_scope(space_of(node, space), text(scope, "scope")); });
}

driftless_result driftless_remove_scope(driftless_node* node, const char* space,
                                        const char* scope) {
  return guard([&] { node_of(node).remove_scope(space_of(node, space), text(scope, "scope")); });
}

driftless_result driftless_add_peer(driftless_node* node, const char* space, const char* address) {
  return guard([&] { node_of(node).add_peer(space_of(node, space), text(address, "address")); });
}

driftless_result driftless_remove_peer(driftless_node* node, const char* space,
                                       const char* address) {
  return guard([&] { node_of(node).remove_peer(space_of(node, space), text(address, "address")); });
}

#include "node/spaces/spaces.h"

#include "node/describe.h"
#include "node/spaces/names.h"
#include "node/spaces/rules.h"

namespace driftless {
namespace {

void pin_for_join(SpaceConfig& config, const Ticket& ticket, const JoinOptions& options,
                  bool new_ticket) {
  const auto is_issuer = [&](const PinnedPeer& peer) { return peer.issuer == ticket.issuer; };
  if (!options.peers.empty()) {
    std::erase_if(config.peers, is_issuer);
    for (const std::string& address : options.peers) {
      pin_peer(config, address);
    }
  } else if (new_ticket && !ticket.addresses.empty()) {
    std::erase_if(config.peers, is_issuer);
    config.peers.push_back({ticket.addresses, ticket.issuer});
  }
}

bool has_joined_by(const Space& space, const Ticket& ticket) {
  const GrantId invite = ticket.chain.back().id(ticket.space);
  return std::ranges::any_of(
      space.access_list().grants_of(space.store().node_id()),
      [&](const GrantId& id) { return space.access_list().grant(id)->parent == invite; });
}

SpaceConfig config_for_join(Store& store, const Ticket& ticket, const JoinOptions& options) {
  const Space* known = store.find(ticket.space);
  SpaceConfig config = known != nullptr ? known->config() : SpaceConfig{.id = ticket.space};
  config.left = false;
  if (!options.name.empty() && options.name != config.name) {
    require_free(store.catalog(), options.name);
    config.name = options.name;
  } else if (known == nullptr) {
    config.name = local_name(store.catalog(), ticket.name);
  }
  if (!options.policy.empty()) {
    config.policy = Policy::parse(options.policy);
  }
  if (!options.scopes.empty()) {
    config.scopes.clear();
  }
  for (const std::string& scope : options.scopes) {
    add_scope_to(config, scope);
  }
  pin_for_join(
      config, ticket, options,
      ticket.issuer != store.node_id() && (known == nullptr || !has_joined_by(*known, ticket)));
  config.check();
  return config;
}

}  // namespace

SpaceInfo find_space_in(const Catalog& catalog, const std::string& text) {
  const auto named = catalog.named(text);
  if (named && !is_whole_id(text)) {
    return *named;
  }
  const std::vector<SpaceInfo> by_id = catalog.with_id_prefix(lower_case(text));
  return named && by_id.empty() ? *named : find_named(by_id, text, "space");
}

void require_free(const Catalog& catalog, const std::string& name) {
  check_name(name);
  if (catalog.named(name)) {
    fail(ErrorCode::invalid, "there is already a space named {}; choose another name",
         in_quotes(name));
  }
}

std::string local_name(const Catalog& catalog, const std::string& theirs) {
  return free_name(theirs.empty() ? "space" : theirs,
                   [&](const std::string& name) { return catalog.named(name).has_value(); });
}

SpaceInfo join_by_ticket(Driver& driver, const std::string& ticket, const JoinOptions& options) {
  const Ticket parsed = Ticket::parse(ticket);
  StoreLock lock(driver);
  Store& store = lock.store();
  const bool repeated = store.find(parsed.space) != nullptr;
  SpaceConfig config = config_for_join(store, parsed, options);
  // A node's own ticket has nothing to give it.
  Space& space = repeated && parsed.issuer == store.node_id() ? lock.space(parsed.space)
                                                              : join_space(store, parsed, config);
  if (config.encode() != space.config().encode()) {
    space.configure(std::move(config));
  }
  SpaceInfo info = describe(space);
  lock.commit();
  if (repeated) {
    settle_rules(driver, info.id);
  }
  return info;
}

}  // namespace driftless

// A node's own choices about a space: its policy, scopes and pinned peers.
#include "node/spaces/rules.h"

#include "base/fail.h"
#include "net/address.h"
#include "node/local_node.h"

namespace driftless {
namespace {

PolicyInfo policy_in(const SpaceConfig& config) {
  PolicyInfo info{.policy = config.policy.text};
  for (const Codec codec : counted_codecs) {
    if ((config.links & codec_bit(codec)) != 0) {
      info.links.push_back(name_of(codec));
    }
  }
  return info;
}

CodecSet parse_codecs(const std::vector<std::string>& names) {
  CodecSet codecs = 0;
  for (const std::string& name : names) {
    codecs |= codec_bit(parse_codec(name));
  }
  return codecs;
}

/// Returns whether the address was pinned.
bool unpin(SpaceConfig& config, const std::string& address) {
  std::size_t erased = 0;
  for (PinnedPeer& peer : config.peers) {
    erased += std::erase(peer.addresses, address);
  }
  std::erase_if(config.peers, [](const PinnedPeer& peer) { return peer.addresses.empty(); });
  return erased > 0;
}

}  // namespace

void reconfigure(Driver& driver, const SpaceId& space,
                 const std::function<void(SpaceConfig&)>& edit) {
  StoreLock lock(driver);
  SpaceConfig config = lock.space(space).config();
  edit(config);
  if (config.encode() != lock.space(space).config().encode()) {
    lock.space(space).configure(std::move(config));
  }
  lock.commit();
}

void settle_rules(Driver& driver, const SpaceId& space) {
  driver.finish_work(space);
  StoreLock lock(driver);
  lock.transient_events().post({space, {.type = Event::Type::rules_changed}},
                               lock.space(space).totals().seq);
  lock.commit();
}

void add_scope_to(SpaceConfig& config, const std::string& scope) {
  Scope parsed = Scope::parse(scope);
  if (std::ranges::find(config.scopes, parsed.text, &Scope::text) == config.scopes.end()) {
    config.scopes.push_back(std::move(parsed));
  }
}

void pin_peer(SpaceConfig& config, const std::string& address) {
  const PinnedPeer peer{.addresses = {Address::parse(address).text()}};
  if (std::ranges::find(config.peers, peer) == config.peers.end()) {
    // An address from a ticket is only a way in; one that the user names is to be kept.
    unpin(config, peer.addresses.front());
    config.peers.push_back(peer);
  }
}

PolicyInfo LocalNode::policy(SpaceId space) {
  return policy_in(StoreLock(driver_).space(space).config());
}

PolicyInfo LocalNode::set_policy(SpaceId space, const PolicyInfo& policy) {
  PolicyInfo result;
  reconfigure(driver_, space, [&](SpaceConfig& config) {
    if (!policy.policy.empty()) {
      config.policy = Policy::parse(policy.policy);
    }
    if (!policy.links.empty()) {
      config.links = parse_codecs(policy.links);
    }
    result = policy_in(config);
  });
  settle_rules(driver_, space);
  return result;
}

std::vector<std::string> LocalNode::scopes(SpaceId space) {
  StoreLock lock(driver_);
  std::vector<std::string> texts;
  std::ranges::transform(lock.space(space).config().scopes, std::back_inserter(texts),
                         &Scope::text);
  return texts;
}

void LocalNode::add_scope(SpaceId space, const std::string& scope) {
  reconfigure(driver_, space, [&](SpaceConfig& config) { add_scope_to(config, scope); });
  settle_rules(driver_, space);
}

void LocalNode::remove_scope(SpaceId space, const std::string& scope) {
  const std::string text = Scope::parse(scope).text;
  reconfigure(driver_, space, [&](SpaceConfig& config) {
    if (std::erase_if(config.scopes, [&](const Scope& each) { return each.text == text; }) == 0) {
      fail(ErrorCode::not_found, "{} is not one of this node's scopes; see 'driftless scope ls'",
           in_quotes(text));
    }
  });
  settle_rules(driver_, space);
}

void LocalNode::add_peer(SpaceId space, const std::string& address) {
  reconfigure(driver_, space, [&](SpaceConfig& config) { pin_peer(config, address); });
}

void LocalNode::remove_peer(SpaceId space, const std::string& address) {
  reconfigure(driver_, space, [&](SpaceConfig& config) {
    if (!unpin(config, Address::parse(address).text())) {
      fail(ErrorCode::not_found, "{} was not added as a peer; see 'driftless peer ls'",
           in_quotes(address));
    }
  });
}

}  // namespace driftless

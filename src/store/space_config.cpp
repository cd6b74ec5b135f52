#include "store/space_config.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"
#include "model/text.h"

namespace driftless {
namespace {

template <class Tag>
void encode_optional(Encoder& out, const std::optional<Id<Tag>>& id) {
  out.flag(id.has_value());
  if (id) {
    out.id(*id);
  }
}

template <class IdType>
std::optional<IdType> decode_optional(Decoder& in) {
  return in.flag() ? std::optional(in.id<IdType>()) : std::nullopt;
}

}  // namespace

Ranges SpaceConfig::follows() const {
  Ranges ranges;
  for (const Scope& scope : scopes) {
    ranges.add(scope.range);
  }
  return ranges;
}

void SpaceConfig::check() const {
  check_name(name);
  Encoder stated;
  encode_ranges(stated, follows());
  encode_ranges(stated, selects());
  if (!within_limits(follows()) || !within_limits(selects()) ||
      stated.view().size() > limits::stated_ranges_bytes) {
    fail(ErrorCode::invalid,
         "the scopes and the policy come to more than {} ranges, or their paths are too long in "
         "all; use fewer, wider ones",
         limits::ranges);
  }
}

Bytes SpaceConfig::encode() const {
  Encoder out;
  encode_optional(out.id(id).sized(name), owner_key);
  out.flag(left).sized(policy.text).byte(links).varint(scopes.size());
  for (const Scope& scope : scopes) {
    out.sized(scope.text);
  }
  out.varint(peers.size());
  for (const PinnedPeer& peer : peers) {
    encode_optional(out, peer.issuer);
    out.varint(peer.addresses.size());
    for (const std::string& address : peer.addresses) {
      out.sized(address);
    }
  }
  return out.take();
}

SpaceConfig SpaceConfig::decode(ByteView bytes) {
  Decoder in(bytes, "space row");
  SpaceConfig config{.id = in.id<SpaceId>(),
                     .name = std::string(in.sized()),
                     .owner_key = decode_optional<Seed>(in),
                     .left = in.flag(),
                     .policy = Policy::parse(in.sized()),
                     .links = in.byte()};
  config.scopes.resize(in.count());
  for (Scope& scope : config.scopes) {
    scope = Scope::parse(in.sized());
  }
  config.peers.resize(in.count());
  for (PinnedPeer& peer : config.peers) {
    peer.issuer = decode_optional<NodeId>(in);
    peer.addresses.resize(in.count());
    for (std::string& address : peer.addresses) {
      address = in.sized();
    }
  }
  in.finish();
  return config;
}

}  // namespace driftless

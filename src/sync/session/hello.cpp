#include "sync/session/hello.h"

#include <algorithm>

#include "base/limits.h"
#include "driftless/error.h"
#include "sync/session/channel.h"
#include "sync/session/packed.h"

namespace driftless {
namespace {

constexpr Domain tag_domain("driftless 1 knock tag");
constexpr Domain key_domain("driftless 1 knock key");

Digest key_for(const SpaceId& space, const Digest& binding) {
  return key_domain.hash({space.bytes(), binding.bytes()});
}

/// One chain proves membership. Any other grants follow with the control records.
Bytes own_chain(const Space& space) {
  const AccessList& access_list = space.access_list();
  const std::vector<GrantId> grants = access_list.grants_of(space.store().node_id());
  const auto widest = std::ranges::min_element(
      grants, {}, [&](const GrantId& id) { return access_list.grant(id)->prefix.size(); });
  return widest == grants.end() ? Bytes() : Parcel{.records = access_list.chain(*widest)}.encode();
}

/// Returns the verdict against a chain, or else admits it.
std::optional<RecordId> take_chain(Space& space, const NodeId& peer,
                                   std::vector<ControlRecord> chain) {
  const auto* last = std::get_if<Grant>(&chain.back().body);
  expect(last != nullptr && last->role == Role::node && last->subject == id_cast<PublicKey>(peer),
         "the grant that it shows is not for its key");
  if (const GrantId shown = chain.back().id(space.id());
      space.access_list().grant(shown) != nullptr) {
    return space.access_list().voided_by(shown);
  }
  check_chain(space.id(), chain);
  for (const ControlRecord& record : chain) {
    const auto& grant = std::get<Grant>(record.body);
    if (const auto verdict = space.access_list().directly_voided_by(record.id(space.id()), grant)) {
      return verdict;
    }
  }
  space.admit({.records = std::move(chain)}, origin_of(peer));
  return std::nullopt;
}

}  // namespace

Ranges own_follows(const Space& space, const std::optional<Range>& scope) {
  const Ranges follows = space.config().follows() & space.rights().readable;
  return scope ? follows & Ranges{*scope} : follows;
}

Terms Terms::between(const Space& space, const NodeId& peer, const Ranges& peer_follows,
                     const std::optional<Range>& scope) {
  Terms terms{.follows = own_follows(space, scope),
              .permitted = space.rights().readable & space.access_list().rights_of(peer).readable};
  terms.overlap = terms.permitted & terms.follows & peer_follows;
  return terms;
}

wire::Hello make_hello(const Space& space, const HelloOptions& options) {
  wire::Hello hello;
  if (options.with_chains) {
    hello.set_chains(own_chain(space));
  }
  const Ranges follows = own_follows(space, options.scope);
  if (follows != Ranges{key_space()}) {
    hello.set_follows(pack_ranges(follows));
  }
  if (const Ranges selects = space.selects() & follows; selects != follows) {
    hello.set_selects(pack_ranges(selects));
  }
  hello.set_cursor_epoch(options.memory.cursor.epoch);
  hello.set_cursor_seq(options.memory.cursor.seq);
  hello.set_remembers(options.memory.refused > 0);
  hello.set_visit(options.visit);
  return hello;
}

Ranges follows_in(const wire::Hello& hello) {
  return hello.has_follows() ? unpack_ranges(hello.follows()) : Ranges{key_space()};
}

Ranges selects_in(const wire::Hello& hello) {
  return hello.has_selects() ? unpack_ranges(hello.selects()) : follows_in(hello);
}

const Digest& tag_binding(const Connected& connected) {
  return connected.shared_binding ? *connected.shared_binding : connected.binding;
}

Bytes knock_tag(const SpaceId& space, const Digest& binding) {
  return Bytes(
      tag_domain.hash({space.bytes(), binding.bytes()}).bytes().substr(0, knock_tag_bytes));
}

wire::Knock make_knock(const SpaceId& space, const Connected& connected, const wire::Hello& hello) {
  wire::Knock knock;
  knock.set_tag(knock_tag(space, tag_binding(connected)));
  knock.set_locked_hello(lock_box(key_for(space, connected.binding), 0, hello.SerializeAsString()));
  return knock;
}

wire::Knock make_knock(const SpaceId& space, const Connected& connected,
                       const Resumption& resumption) {
  wire::Knock knock;
  knock.set_tag(knock_tag(space, tag_binding(connected)));
  knock.set_resume(resumption.encode());
  return knock;
}

std::optional<Greeting> open_knock(const SpaceId& space, const Connected& connected,
                                   const wire::Frame& frame) {
  const wire::Knock& knock = frame.knock();
  Greeting greeting{.round = frame.round()};
  if (knock.resume().empty() || !connected.shared_binding) {
    const auto plain = unlock_box(key_for(space, connected.binding), 0, knock.locked_hello());
    return plain && greeting.hello.ParseFromString(*plain) ? std::optional(greeting) : std::nullopt;
  }
  try {
    greeting.resumption = Resumption::decode(knock.resume());
  } catch (const Error&) {
    return std::nullopt;
  }
  greeting.hello.set_cursor_epoch(greeting.resumption->cursor.epoch);
  greeting.hello.set_cursor_seq(greeting.resumption->cursor.seq);
  return greeting;
}

std::optional<wire::Bye> check_member(Space& space, const NodeId& peer, ByteView chains) {
  std::optional<RecordId> verdict;
  if (std::vector<ControlRecord> chain = Parcel::decode(chains).records; !chain.empty()) {
    verdict = take_chain(space, peer, std::move(chain));
  }
  const AccessList& access_list = space.access_list();
  if (!access_list.grants_of(peer).empty()) {
    return std::nullopt;
  }
  if (const auto voided = access_list.grants_of(peer, true); !verdict && !voided.empty()) {
    verdict = access_list.voided_by(voided.front());
  }
  wire::Bye bye;
  bye.set_reason(verdict ? wire::Bye::REVOKED : wire::Bye::REFUSED);
  if (verdict) {
    bye.set_verdict(Parcel{.records = {*access_list.verdict(*verdict)}}.encode());
  }
  return bye;
}

}  // namespace driftless

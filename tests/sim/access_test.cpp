// Outsiders learn nothing, revocations hold, and a hostile member harms nobody but itself.
#include <gtest/gtest.h>

#include "base/limits.h"
#include "hostile/misdeeds.h"
#include "sim/simulator/oracle.h"
#include "sim/simulator/tampering.h"

namespace driftless::sim {
namespace {

using Keys = std::vector<std::string>;

/// A kind of item in a reconciliation.
constexpr std::uint8_t list_of_ids = 1;

/// Says that the sender has no keys at all, so that the receiver is to send all of its own.
wire::Frame request_for_all_keys() {
  const Range& all = key_space();
  wire::Frame frame;
  frame.mutable_reconcile()->set_items(
      Encoder().byte(list_of_ids).after("", all.begin).after(all.begin, all.end).varint(0).take());
  return frame;
}

/// A small blob, a large one and a block with a link, under one folder.
struct Folder {
  Folder(Swarm& swarm, Member& writer, const std::string& name)
      : small(writer.put(name + "/small")),
        large(writer.put(name + "/large", 100 * kib)),
        linked(swarm.catalog.block({})),
        block(swarm.catalog.block({linked.cid})) {
    writer.write({draft_of(name + "/block", block)}, std::vector{linked, block});
  }

  void request_by_hash(Impostor& impostor) const {
    const Bytes hashes = small.cid.hash.encoded() + linked.cid.hash.encoded();
    wire::Frame frame;
    frame.mutable_ask()->set_hashes(hashes + large.cid.hash.encoded());
    impostor.send(frame);
    frame.mutable_get()->set_hashes(hashes);
    impostor.send(frame);
    frame.mutable_walk()->set_roots(encode_targets({&block.cid, 1}));
    frame.mutable_walk()->set_budget(10);
    frame.mutable_walk()->set_codecs(all_codecs);
    impostor.send(frame);
    frame.mutable_get_range()->set_hash(large.cid.hash.encoded());
    frame.mutable_get_range()->set_size(large.bytes.size());
    frame.mutable_get_range()->set_groups(1);
    impostor.send(frame);
  }

  /// How many of the four blobs show in what the impostor was sent.
  [[nodiscard]] std::ptrdiff_t shown_to(const Impostor& impostor) const {
    return std::ranges::count_if(
        std::array{&small, &large, &linked, &block}, [&](const Blob* blob) {
          return impostor.transcript().find(blob->bytes.substr(0, 100)) != Bytes::npos;
        });
  }

  Blob small;
  Blob large;
  Blob linked;
  Blob block;
};

struct Outsider : testing::Test {
  Swarm swarm;
  Member& owner = swarm.found();
  Folder secret{swarm, owner, "secret"};
};

TEST_F(Outsider, WithoutAGrantCannotEvenTellThatTheSpaceIsHere) {
  Member& other_space = swarm.found({.machine = &owner.machine()});
  const Impostor member(swarm, swarm.join(owner));
  Impostor outsider(swarm, swarm.join(other_space));
  const auto answer_to = [&](const SpaceId& space, const Bytes& chain) {
    outsider.knock(owner, space, chain);
    wire::Frame start;
    start.mutable_start()->set_acceptor_replay(wire::REPLAY_FROM_ZERO);
    outsider.send(start);
    outsider.send(request_for_all_keys());
    secret.request_by_hash(outsider);
    EXPECT_TRUE(swarm.run_until([&] { return !outsider.is_connected(); }, 100ms));
    return outsider.transcript();
  };

  const Bytes no_such_space = answer_to(id_cast<SpaceId>(swarm.dice.seed()), "");
  EXPECT_LT(no_such_space.size(), 8);
  EXPECT_EQ(answer_to(owner.space_id(), ""), no_such_space) << "with no grant";
  EXPECT_EQ(answer_to(owner.space_id(), outsider.chain()), no_such_space) << "another space's";
  EXPECT_EQ(answer_to(owner.space_id(), member.chain()), no_such_space) << "another node's";
}

TEST_F(Outsider, InAnotherSpaceGetsNoBlobByNamingItsHash) {
  Member& other_space = swarm.found({.machine = &owner.machine()});
  Member& outsider = swarm.join(other_space);
  outsider.name("mine", secret.small);
  swarm.settle();
  ASSERT_TRUE(other_space.has("mine"));

  Impostor impostor(swarm, outsider);
  impostor.open_session(other_space);
  secret.request_by_hash(impostor);
  swarm.run_for(1s);
  EXPECT_TRUE(impostor.is_connected());
  EXPECT_EQ(secret.shown_to(impostor), 0);
}

TEST_F(Outsider, WithAnotherPrefixGetsItsOwnAndNothingElse) {
  const Folder own(swarm, owner, "public");
  Impostor impostor(swarm, swarm.join(owner, {.prefix = "public"}));
  impostor.open_session(owner);
  impostor.send(request_for_all_keys());
  secret.request_by_hash(impostor);
  swarm.run_for(1s);
  const Folder later(swarm, owner, "secret/later");
  own.request_by_hash(impostor);
  swarm.run_for(1s);

  EXPECT_EQ(own.shown_to(impostor), 4);
  EXPECT_EQ(secret.shown_to(impostor) + later.shown_to(impostor), 0);
  EXPECT_EQ(impostor.transcript().find("secret"), Bytes::npos);
  EXPECT_EQ(impostor.transcript().find(later.small.cid.hash.encoded().substr(0, 8)), Bytes::npos);
  EXPECT_EQ(impostor.frames().at(0).welcome().state().entries(), 3);
  const auto answer = std::ranges::find_if(impostor.frames(), &wire::Frame::has_answer);
  ASSERT_NE(answer, impostor.frames().end());
  EXPECT_EQ(std::ranges::count(answer->answer().sizes(), 0), 3);
}

TEST(Access, EntriesThatOutrunTheirGrantsAreAllAdmittedWhenTheGrantsCome) {
  Swarm swarm;
  Member& owner = swarm.found();
  Member& inviter = swarm.join(owner, {.peers = nobody});
  Member& writer = swarm.join(inviter, {.peers = nobody});
  Member& courier = swarm.join(owner, {.peers = nobody});
  const Ticket ticket = Swarm::invite(writer);
  EntryBuilder builder(writer.space(), writer.machine().store().authors().default_author());
  builder.add(Draft::inline_value("a/1", "one"));
  builder.add(Draft::inline_value("b/1", "two"));
  const Parcel written = builder.seal();
  const Member& scoped = swarm.join(owner, {.scopes = {"tree:a"}});

  Impostor impostor(swarm, courier);
  impostor.open_session(owner);
  const auto deliver = [&](const Parcel& parcel) {
    EXPECT_EQ(owner.summary().entries, 0);
    wire::Frame frame;
    frame.mutable_feed()->set_parcel(parcel.encode());
    impostor.send(frame);
    swarm.run_for(1s);
  };
  deliver({.sealed = written.sealed});
  deliver({.records = written.records});
  for (std::size_t link = ticket.chain.size() - 1; link > 1; --link) {
    deliver({.records = {ticket.chain[link - 1]}});
  }
  EXPECT_EQ(owner.keys(), Keys({"a/1", "b/1"}));
  EXPECT_EQ(scoped.keys(), Keys({"a/1"}));
  EXPECT_EQ(owner.space().totals().stashed, 0);
}

TEST(Access, ARevokedWriterLosesWhatItWritesThroughAMemberThatHasNotHeard) {
  Swarm swarm;
  Member& owner = swarm.found();
  Member& unaware = swarm.join(owner);
  const Ticket ticket = Swarm::invite(owner);
  Member& revoked = swarm.join(ticket, {.peers = {{&unaware}}});
  Member& fellow = swarm.join(ticket);
  const Blob accepted = revoked.put("accepted");
  fellow.put("fellow/before");
  swarm.settle();

  swarm.network.partition(owner.host(), unaware.host());
  owner.change([&](Space& space) { revoke_member(space, revoked.machine().id()); });
  revoked.machine().options().skew = -24h;
  revoked.put("accepted");
  revoked.put("backdated");
  ASSERT_TRUE(swarm.run_until([&] { return unaware.has("backdated"); }));

  swarm.network.heal();
  const Member& latecomer = swarm.join(ticket, {.peers = {{&owner, &fellow}}});
  fellow.put("fellow/after");
  swarm.settle();
  for (const Member* honest : {&owner, &unaware, &fellow}) {
    EXPECT_EQ(honest->keys(), Keys({"accepted", "fellow/after", "fellow/before"}));
    EXPECT_EQ(honest->row("accepted").slots.at(0).entry.cid, accepted.cid);
    EXPECT_TRUE(honest->holds(accepted));
  }
  EXPECT_FALSE(revoked.space().rights().member);
  EXPECT_FALSE(latecomer.space().rights().member);
  EXPECT_EQ(latecomer.keys(), Keys());
}

TEST(Access, ANodeWithSeveralGrantsLearnsThatAllAreRevokedAndStopsDialling) {
  Swarm swarm;
  Member& owner = swarm.found();
  Member& revoked = swarm.join(owner);
  for (int i = 0; i < 3; ++i) {
    revoked.join_again(Swarm::invite(owner));
  }
  swarm.settle();
  owner.change([&](Space& space) { revoke_member(space, revoked.machine().id()); });
  EXPECT_TRUE(swarm.run_until([&] { return !revoked.space().rights().member; }, 30s));

  const std::uint64_t dials = swarm.network.usage(revoked.host()).dials;
  swarm.run_for(1h);
  EXPECT_EQ(swarm.network.usage(revoked.host()).dials, dials);
}

TEST(Access, AMemberWhoseGrantIsWidenedBecomesAProvider) {
  Swarm swarm;
  swarm.defaults.dial_members = true;
  Member& owner = swarm.found({.policy = "none"});
  const Member& reader = swarm.join(owner, {.prefix = "a"});
  Member& widened = swarm.join(owner, {.prefix = "b", .machine = &swarm.add_machine({})});
  swarm.run_for(1min);

  widened.join_again(Swarm::invite(owner));
  const Blob blob = widened.put("a/1");
  EXPECT_TRUE(swarm.run_until([&] { return reader.holds(blob); }));
}

class HostileMember : public testing::TestWithParam<Misdeed> {};

TEST_P(HostileMember, IsCutOffWhileHonestWritesGetThrough) {
  Swarm swarm;
  Member& victim = swarm.found();
  Member& honest = swarm.join(victim);
  Member& hostile = swarm.join(victim);
  victim.put_many("key", 500, 8);
  swarm.settle();
  std::vector<wire::Frame> frames(GetParam().frames);
  for (std::uint32_t number = 0; number < frames.size(); ++number) {
    frames[number] = GetParam().frame(hostile.space(), number);
  }

  Impostor impostor(swarm, hostile);
  impostor.open_session(victim);
  ASSERT_TRUE(impostor.is_connected());
  for (auto next = frames.begin(); next != frames.end() && impostor.is_connected(); ++next) {
    impostor.send(*next);
    const Blob blob = victim.put("honest");
    ASSERT_TRUE(swarm.run_until([&] { return honest.holds(blob.cid); }, 100ms));
    swarm.run_for(1s);
  }
  EXPECT_FALSE(impostor.is_connected());
  EXPECT_EQ(victim.keys().size(), 501);
  EXPECT_EQ(honest.summary(), victim.summary());
  EXPECT_LE(victim.space().totals().stashed_bytes, limits::stash_bytes);
  EXPECT_EQ(swarm.network.usage(honest.host()).dials, 1);
  check_rows(victim);
}

INSTANTIATE_TEST_SUITE_P(, HostileMember, testing::ValuesIn(misdeeds()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace driftless::sim

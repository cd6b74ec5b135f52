// Content arrives, with nobody's help. Members are pinned unless a test says otherwise, so that no
// lucky connection hides a stall.
#include <gtest/gtest.h>

#include "sim/simulator/oracle.h"
#include "sim/simulator/tampering.h"

namespace driftless::sim {
namespace {

std::size_t ready_rows(const Member& member) {
  std::size_t count = 0;
  member.space().feed().scan(0, [&](Seq, const FeedRow& row) {
    count += row.kind == FeedRow::Kind::ready ? 1 : 0;
    return true;
  });
  return count;
}

/// A wrote a blob; B has its entry through C, which has no content; B has never met A.
struct ContentBehindARelay : testing::Test {
  ContentBehindARelay() { swarm.settle(); }

  Swarm swarm;
  Member& a = swarm.found();
  Member& c = swarm.join(a, {.policy = "none"});
  Member& b = swarm.join(c);
  Blob blob = a.put("key");
};

TEST_F(ContentBehindARelay, ComesFromASecondPeerThoughNoEntriesDiffer) {
  ASSERT_TRUE(b.has("key"));
  ASSERT_EQ(b.missing(), 1);
  b.pin(a);
  EXPECT_TRUE(swarm.run_until([&] { return b.holds(blob); }, 1s));
}

TEST_F(ContentBehindARelay, ComesFromASecondPeerAfterAKill) {
  b.machine().crash(Crash::kill);
  b.machine().start();
  ASSERT_EQ(b.missing(), 1);
  b.pin(a);
  EXPECT_TRUE(swarm.run_until([&] { return b.holds(blob); }, 1s));
}

TEST_F(ContentBehindARelay, ComesAlongTheChainOnceTheMiddleHasIt) {
  swarm.run_for(1h);
  ASSERT_EQ(ready_rows(b), 0);
  c.set_policy("all");
  EXPECT_TRUE(swarm.run_until([&] { return b.holds(blob); }, 1s));
  EXPECT_EQ(ready_rows(b), 1);
}

TEST_F(ContentBehindARelay, IsNoLongerWantedOnceOverwrittenOrDeleted) {
  a.put("other");
  swarm.settle();
  const auto wait = b.start(WaitTask{});
  ASSERT_FALSE(swarm.run_until([&] { return wait->done; }));
  ASSERT_EQ(b.missing(), 2);

  a.put("key", 10);
  a.remove("other");
  EXPECT_TRUE(swarm.run_until([&] { return wait->done; }, 1s));
  EXPECT_EQ(b.missing(), 0);
}

TEST(Content, FollowsAWiderPolicyAndANarrowerOneCancelsWants) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a, {.policy = "only:a/"});
  const Blob selected = a.put("a/1");
  const Blob rest = a.put("b/1");
  a.name("b/absent", swarm.catalog.plain(1000));
  swarm.settle();
  EXPECT_TRUE(b.holds(selected));
  EXPECT_FALSE(b.holds(rest));

  b.set_policy("all");
  EXPECT_TRUE(swarm.run_until([&] { return b.holds(rest); }, 1s));
  EXPECT_EQ(b.missing(), 1);
  b.set_policy("only:a/");
  EXPECT_TRUE(swarm.run_until([&] { return b.missing() == 0; }, 1s));
  EXPECT_EQ(swarm.network.usage(b.host()).dials, 1);
}

TEST(Content, CrossesAFlakyLinkWithoutFetchingVerifiedBytesAgain) {
  Swarm swarm;
  Member& a = swarm.found();
  const Blob blob = a.put("large", 12 * mib);
  swarm.network.cut_after(a.host(), 400 * kib);
  Member& b = swarm.join(a);
  const Usage& usage = swarm.network.usage(b.host());
  ASSERT_TRUE(swarm.run_until([&] { return usage.received > 6 * mib; }, 30s));
  b.machine().crash(Crash::kill);
  b.machine().start();

  ASSERT_TRUE(swarm.run_until([&] { return b.holds(blob.cid); }, 30s));
  EXPECT_TRUE(b.holds(blob));
  EXPECT_GT(usage.dials, 30);
  EXPECT_LT(usage.received, blob.bytes.size() * 105 / 100);
}

TEST(Content, ComesWhenItsHolderReturnsWhicheverSideDials) {
  for (const bool holder_dials : {true, false}) {
    SCOPED_TRACE(holder_dials ? "the holder dials" : "the holder is dialled");
    Swarm swarm;
    Member& a = swarm.found();
    Member& relay = swarm.join(a, {.policy = "none"});
    const Blob blob = a.put("key");
    swarm.settle();
    a.machine().stop();
    Member& b = swarm.join(relay);
    if (!holder_dials) {
      b.pin(a);
    }
    swarm.run_for(1h);
    ASSERT_EQ(b.missing(), 1);

    a.machine().start();
    if (holder_dials) {
      a.pin(b);
    }
    EXPECT_TRUE(swarm.run_until([&] { return b.holds(blob); }, holder_dials ? 1s : 90s));
  }
}

TEST(Content, IsAccountedForInEachSpaceApart) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& other_a = swarm.found({.machine = &a.machine()});
  Member& b = swarm.join(a);
  Member& other_b = swarm.join(other_a, {.machine = &b.machine()});
  const Blob blob = swarm.catalog.plain(1000);
  a.name("key", blob);
  other_a.name("key", blob);
  swarm.settle();
  const std::size_t ready = b.transient_events(Event::Type::all_content_ready);
  const std::size_t other_ready = other_b.transient_events(Event::Type::all_content_ready);

  a.supply({&blob, 1});
  swarm.run_for(1h);
  EXPECT_EQ(b.missing(), 0);
  EXPECT_EQ(b.transient_events(Event::Type::all_content_ready), ready + 1);
  EXPECT_EQ(other_b.missing(), 1);
  EXPECT_EQ(other_b.transient_events(Event::Type::all_content_ready), other_ready);
}

TEST(Content, OfManyAuthorsReachesANewcomerWhoKnowsOneMember) {
  Swarm swarm;
  swarm.defaults.dial_members = true;
  Member& owner = swarm.found({.policy = "none"});
  std::vector<Cid> all;
  for (int i = 0; i < 24; ++i) {
    const std::string policy = i % 4 == 0 ? fmt::format("only:{}", i + 1) : "none";
    Member& author = swarm.join(owner, {.policy = policy});
    std::ranges::copy(author.put_many(fmt::format("{}/", i), 25, 400), std::back_inserter(all));
  }
  swarm.settle();

  const Member& newcomer = swarm.join(owner);
  const auto has_all = [&] { return newcomer.missing() == 0 && newcomer.holds(all.back()); };
  swarm.run_for(2s);
  EXPECT_TRUE(swarm.run_until(has_all, 30s));
  EXPECT_TRUE(std::ranges::all_of(all, [&](const Cid& cid) { return newcomer.holds(cid); }));
}

TEST(Content, PassesThroughARelayBetweenMembersThatCannotBeDialled) {
  Swarm swarm;
  swarm.defaults.dial_members = true;
  Member& relay = swarm.found({.policy = "none"});
  swarm.defaults.line.listens = false;
  Member& a = swarm.join(relay);
  const Member& b = swarm.join(relay);
  const Blob blob = a.put("key", 200 * kib);
  EXPECT_TRUE(swarm.run_until([&] { return b.holds(blob); }));
  EXPECT_FALSE(relay.holds(blob));
}

/// Two providers of one blob, and a member who so far knows only the bad one.
struct BadProvider : testing::TestWithParam<std::uint64_t> {
  BadProvider() { swarm.settle(); }

  Member& join_and_ask_the_bad_one() {
    Member& asker = swarm.join(bad);
    EXPECT_TRUE(swarm.run_until([&] { return asker.has("key"); }));
    swarm.run_for(200ms);
    EXPECT_FALSE(asker.holds(blob.cid));
    return asker;
  }

  Swarm swarm;
  Member& good = swarm.found();
  Member& bad = swarm.join(good);
  Blob blob = good.put("key", GetParam());
};

TEST_P(BadProvider, ThatIsSilentGivesWayWithinSeconds) {
  withhold_content(swarm, bad);
  Member& asker = join_and_ask_the_bad_one();
  asker.pin(good);
  EXPECT_TRUE(swarm.run_until([&] { return asker.holds(blob.cid); }, 10s));
}

TEST_P(BadProvider, ThatSendsAByteASecondGivesWayWithinSeconds) {
  trickle_content(swarm, bad);
  Member& asker = join_and_ask_the_bad_one();
  asker.pin(good);
  EXPECT_TRUE(swarm.run_until([&] { return asker.holds(blob.cid); }, 10s));
}

TEST_P(BadProvider, ThatLiesIsCaughtAndItsBytesGoNowhere) {
  falsify_content(swarm, bad);
  Member& asker = join_and_ask_the_bad_one();
  const Member& downstream = swarm.join(asker);
  swarm.run_for(5s);
  EXPECT_EQ(asker.content_bytes(), 0);
  EXPECT_LT(swarm.network.usage(downstream.host()).received, 8 * kib);

  asker.pin(good);
  EXPECT_TRUE(swarm.run_until([&] { return downstream.holds(blob.cid); }, 2s));
  EXPECT_TRUE(asker.holds(blob));
  EXPECT_TRUE(downstream.holds(blob));
}

INSTANTIATE_TEST_SUITE_P(SmallAndLarge, BadProvider, testing::Values(20 * kib, 3 * mib));

TEST(Content, ComesAtOnceFromAProviderThatAppearsMidFlight) {
  Swarm swarm;
  Member& good = swarm.found();
  Member& failing = swarm.join(good);
  const Blob blob = good.put("key", 8 * mib);
  swarm.settle();
  swarm.network.line(failing.host()).upload = 100 * kib;
  Member& asker = swarm.join(failing);
  swarm.run_for(2s);
  ASSERT_GT(swarm.network.usage(asker.host()).received, 100 * kib);

  const std::uint64_t before = swarm.network.usage(good.host()).sent;
  asker.pin(good);
  swarm.run_for(300ms);
  EXPECT_GT(swarm.network.usage(good.host()).sent - before, mib);
  EXPECT_TRUE(swarm.run_until([&] { return asker.holds(blob.cid); }, 5s));
}

TEST(Content, ThatNobodyHasCostsNothingAndDelaysNothing) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a);
  const std::vector<Cid> absent = a.name_many("absent/", 10'000);
  swarm.settle();
  swarm.run_for(1min);
  ASSERT_EQ(b.missing(), 10'000);

  const std::uint64_t traffic = swarm.traffic();
  const std::uint64_t polls = b.machine().polls();
  const std::uint64_t rows = b.rows_read();
  swarm.run_for(1h);
  EXPECT_EQ(swarm.traffic(), traffic);
  EXPECT_LT(b.machine().polls() - polls, 20) << "it may look for a member every five minutes";
  EXPECT_LT(b.rows_read() - rows, 100);
  EXPECT_EQ(b.machine().engine().explain(b.space_id(), absent.front().hash).state, "no-provider");

  const Blob blob = a.put("present", 100 * kib);
  EXPECT_TRUE(swarm.run_until([&] { return b.holds(blob.cid); }, 100ms));
}

TEST(Content, OfFourWritersOfOneKeyEndsUpEverywhere) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Swarm swarm(seed);
    swarm.found();
    while (swarm.members().size() < 4) {
      swarm.defaults.line.latency = swarm.dice.up_to(20ms);
      swarm.join(swarm.members().back());
    }
    swarm.run_for(swarm.dice.up_to(500ms));
    for (int round = 0; round < 3; ++round) {
      swarm.run_for(swarm.dice.up_to(50ms));
      for (Member& member : swarm.members()) {
        member.put("key");
      }
    }
    swarm.run_for(5s);
    for (const Member& member : swarm.members()) {
      ASSERT_EQ(contents_of(member), contents_of(swarm.members().front()));
      const KeyRow row = member.row("key");
      ASSERT_EQ(row.head_count, 4);
      for (const Slot& head : row.heads()) {
        ASSERT_TRUE(member.holds(*head.entry.cid));
      }
    }
  }
}

TEST(Content, ThatHasRottedIsNeverServedAndIsFetchedAgain) {
  for (const std::uint64_t size : {kib, 2 * mib}) {
    Swarm swarm;
    Member& a = swarm.found();
    Member& b = swarm.join(a);
    const Blob blob = a.put("key", size);
    swarm.settle();
    b.machine().rot(*b.space().content().open(blob.cid.hash));
    const Member& c = swarm.join(b);
    ASSERT_TRUE(swarm.run_until([&] { return c.holds(blob.cid); }));
    EXPECT_TRUE(c.holds(blob));
    swarm.settle();
    EXPECT_TRUE(b.holds(blob));
  }
}

TEST(Content, ComesByItselfOnceAFullDiskHasRoom) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a);
  b.machine().disk().set_capacity(500 * kib);
  const Blob blob = a.put("key", 2 * mib);
  swarm.run_for(10min);
  EXPECT_EQ(b.machine().engine().explain(b.space_id(), blob.cid.hash).state, "no-space");

  b.machine().disk().set_capacity({});
  EXPECT_TRUE(swarm.run_until([&] { return b.holds(blob); }, 2min));
}

}  // namespace
}  // namespace driftless::sim

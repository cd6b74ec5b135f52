// Spaces that share a connection, and sessions that resume on one.
#include <gtest/gtest.h>

#include "sim/simulator/frames.h"
#include "sim/simulator/swarm.h"

namespace driftless::sim {
namespace {

/// Two machines that share some spaces, all of which `a` made.
struct SharingPair {
  explicit SharingPair(std::size_t spaces, const MachineOptions& of_a = {},
                       const MachineOptions& of_b = {})
      : a(swarm.add_machine(of_a)), b(swarm.add_machine(of_b)) {
    while (owners.size() < spaces) {
      owners.push_back(&swarm.found({.machine = &a}));
      joiners.push_back(&swarm.join(*owners.back(), {.machine = &b}));
    }
    swarm.run_for(30s);
  }

  [[nodiscard]] std::size_t sessions() const {
    return swarm.network.connections(b.host(), a.host()).size();
  }
  [[nodiscard]] std::size_t sockets() const { return swarm.network.sockets(b.host(), a.host()); }
  /// Returns the bytes that it takes, after `interrupt`, until the two are at rest again.
  std::uint64_t cost_of(const std::function<void()>& interrupt) {
    const std::uint64_t before = swarm.traffic();
    interrupt();
    swarm.run_for(30s);
    return swarm.traffic() - before;
  }
  void cut() { swarm.network.cut(a.host(), b.host(), Ending::reset); }

  Swarm swarm;
  Machine& a;
  Machine& b;
  std::vector<Member*> owners;
  std::vector<Member*> joiners;
};

TEST(SharedConnections, UnchangedSpacesReconnectOnOneSocketForUnder100BytesEach) {
  constexpr std::size_t spaces = 100;
  SharingPair pair(spaces, {.lag = 0us}, {.lag = 0us});
  EXPECT_EQ(pair.cost_of([] {}), 0);
  EXPECT_LT(pair.cost_of([&] { pair.cut(); }), 100 * spaces);
  const auto restart = [&] {
    pair.b.stop();
    pair.b.start();
  };
  EXPECT_LT(pair.cost_of(restart), 100 * spaces);
  EXPECT_EQ(pair.sessions(), spaces);
  EXPECT_EQ(pair.sockets(), 1);
}

TEST(SharedConnections, TwoNodesThatDialEachOtherAtOnceEndWithOne) {
  SharingPair pair(20, {.dial_members = true}, {.dial_members = true});
  pair.cost_of([&] { pair.cut(); });
  EXPECT_EQ(pair.sessions(), 20);
  EXPECT_EQ(pair.sockets(), 1);
}

TEST(SharedConnections, APeerOfProtocolOneGetsASocketForEachSpace) {
  for (const bool old_dials : {false, true}) {
    SharingPair pair(3, {.line = {.version = old_dials ? 2U : 1U}},
                     {.line = {.version = old_dials ? 1U : 2U}});
    EXPECT_EQ(pair.sockets(), 3);
    pair.owners.back()->put("key");
    pair.swarm.settle();
  }
}

TEST(SharedConnections, ASmallWriteDoesNotWaitForAnotherSpacesTransfer) {
  SharingPair pair(2, {.line = {.upload = mib}});
  const Blob large = pair.owners[0]->put("large", 8 * mib);
  pair.swarm.run_for(3s);
  const Blob small = pair.owners[1]->put("small", 1000);
  // The simulated link finishes the slice that it has begun, which takes 125 ms.
  EXPECT_TRUE(pair.swarm.run_until([&] { return pair.joiners[1]->holds(small); }, 150ms));
  EXPECT_FALSE(pair.joiners[0]->holds(large));
  pair.swarm.settle();
}

TEST(SharedConnections, SpacesPastThePeersLimitSayWhyAndTheRestSync) {
  SharingPair pair(5, {.line = {.peer_channels = 3}});
  EXPECT_EQ(pair.sessions(), 3);
  const auto is_refused = [&](const Member* member) {
    const PeerInfo peer = pair.b.engine().peers(member->space_id()).at(0);
    return !peer.connected && peer.error.find("limit of 3 channels") != std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(pair.joiners, is_refused), 2);
}

TEST(Resuming, IsDeclinedIfEitherSideHasWrittenMeanwhile) {
  SharingPair pair(3);
  std::size_t offers = 0;
  std::size_t resumed = 0;
  watch_frames(pair.swarm, [&](const Passage&, const wire::Frame& frame) {
    offers += frame.knock().resume().empty() ? 0U : 1U;
    resumed += frame.welcome().resumed().empty() ? 0U : 1U;
  });
  pair.cut();
  pair.owners[0]->put("there");
  pair.joiners[1]->put("here");
  pair.swarm.settle();
  EXPECT_EQ(offers, 3);
  EXPECT_EQ(resumed, 1);
}

TEST(Resuming, LosesNoWriteThatIsMadeWhileTheOfferIsOnItsWay) {
  SharingPair pair(1);
  bool offered = false;
  watch_frames(pair.swarm, [&](const Passage&, const wire::Frame& frame) {
    offered |= !frame.knock().resume().empty();
  });
  pair.cut();
  ASSERT_TRUE(pair.swarm.run_until([&] { return offered; }));
  const Blob blob = pair.joiners[0]->put("late");
  EXPECT_TRUE(pair.swarm.run_until([&] { return pair.owners[0]->holds(blob); }, 100ms));
}

TEST(Resuming, IsNotOfferedToAMemberThatMayNotReadEverything) {
  Swarm swarm;
  Member& owner = swarm.found();
  Member& limited = swarm.join(owner, {.prefix = "a"});
  swarm.run_for(30s);
  owner.pin(limited);
  std::size_t knocks = 0;
  watch_frames(swarm, [&](const Passage& passage, const wire::Frame& frame) {
    knocks += passage.from == owner.host() && frame.has_knock() ? 1U : 0U;
    EXPECT_EQ(frame.knock().resume(), "");
  });
  swarm.network.cut(owner.host(), limited.host(), Ending::reset);
  swarm.run_for(30s);
  EXPECT_GT(knocks, 0);
}

}  // namespace
}  // namespace driftless::sim

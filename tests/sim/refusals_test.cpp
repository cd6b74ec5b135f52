// Wants that neighbours of a narrower scope have refused.
#include <gtest/gtest.h>

#include "sim/simulator/swarm.h"

namespace driftless::sim {
namespace {

TEST(Cost, UnheldWantsAreNotAskedAgainOfNarrowerNeighbours) {
  Swarm swarm;
  swarm.defaults.dial_members = true;
  Member& owner = swarm.found({.policy = "none"});
  for (int i = 0; i < 10; ++i) {
    swarm.join(owner, {.policy = "none", .scopes = {"tree:absent"}});
  }
  const Member& wanting = swarm.join(owner);
  owner.name_many("absent/", 10'000);
  swarm.run_for(10min);
  ASSERT_EQ(wanting.missing(), 10'000);

  const Usage before = swarm.network.usage(wanting.host());
  swarm.run_for(60min);
  const Usage& after = swarm.network.usage(wanting.host());
  const std::uint64_t bytes = after.sent + after.received - before.sent - before.received;
  fmt::print("    idle with narrower neighbours: {} bytes a minute\n", bytes / 60);
  EXPECT_LT(bytes / 60, 1000);
}

/// A narrower neighbour has refused many wants in a whole session, which has just been cut.
struct EarlierRefusals : testing::Test {
  EarlierRefusals() {
    wanting.name_many("shared/absent", 1000);
    wanting.name("shared/late", late);
    for (int session = 0; session < 2; ++session) {
      swarm.run_for(1min);
      swarm.network.cut(wanting.host(), narrow.host(), Ending::reset);
    }
  }

  Swarm swarm;
  Member& wanting = swarm.found();
  Member& narrow = swarm.join(wanting, {.policy = "none", .scopes = {"tree:shared"}});
  Blob late = swarm.catalog.plain(1000);
};

TEST_F(EarlierRefusals, DoNotHideABlobThatCameBetweenSessions) {
  narrow.supply({&late, 1});

  EXPECT_TRUE(swarm.run_until([&] { return wanting.holds(late); }));
}

TEST_F(EarlierRefusals, DoNotHideABlobThatComesInTheNextSession) {
  const std::uint64_t before = swarm.traffic();
  swarm.run_for(1min);
  ASSERT_EQ(wanting.transient_events(Event::Type::peer_up), 3);
  ASSERT_LT(swarm.traffic() - before, 2000);

  narrow.supply({&late, 1});

  EXPECT_TRUE(swarm.run_until([&] { return wanting.holds(late); }));
}

}  // namespace
}  // namespace driftless::sim

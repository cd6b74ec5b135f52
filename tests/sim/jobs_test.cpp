// Work that the engine hands to other threads, and spaces in which nothing happens.
#include <gtest/gtest.h>

#include "sim/simulator/swarm.h"

namespace driftless::sim {
namespace {

TEST(Polling, AWritePollsOnlyItsOwnSpace) {
  Swarm swarm;
  Member& writer = swarm.found();
  Machine& machine = writer.machine();
  Machine& other = swarm.join(writer).machine();
  for (int i = 0; i < 40; ++i) {
    swarm.join(swarm.found({.machine = &machine}), {.machine = &other});
  }
  swarm.run_for(1min);

  writer.put("key");
  const Output output = machine.engine().poll(swarm.timeline.now());

  EXPECT_EQ(output.changed, std::vector{writer.space_id()});
  EXPECT_EQ(output.actions.size(), 1);
}

TEST(Polling, SpacesBeyondOnePollsShareAreServedAfterARestart) {
  Swarm swarm;
  Machine& machine = swarm.add_machine();
  Machine& other = swarm.add_machine();
  for (int i = 0; i < 100; ++i) {
    swarm.join(swarm.found({.machine = &machine}), {.machine = &other});
  }
  other.stop();
  for (Member& member : swarm.members()) {
    if (&member.machine() == &machine) {
      member.put("key");
    }
  }

  other.start();
  swarm.settle();

  for (const Member& member : swarm.members()) {
    EXPECT_TRUE(member.has("key"));
  }
}

TEST(Jobs, ASlowDiskMakesNothingBeSentTwice) {
  Swarm swarm;
  Member& a = swarm.found();
  const Blob large = a.put("large", 20 * mib);
  a.put_many("small/", 200, 20 * kib);
  const Member& b = swarm.join(a, {.machine = &swarm.add_machine({.job_lag = 100ms})});

  swarm.settle(2min);

  EXPECT_TRUE(b.holds(large));
  EXPECT_LT(swarm.network.usage(b.host()).received, (20 * mib + 200 * 20 * kib) * 103 / 100);
}

TEST(Jobs, ASpaceCanBeDroppedWhileItsJobsAreOut) {
  Swarm swarm;
  swarm.defaults.job_lag = 100ms;
  Member& a = swarm.found();
  const Blob large = a.put("large", 8 * mib);
  a.put_many("small/", 200, 20 * kib);
  const Ticket ticket = Swarm::invite(a);
  const Member& b = swarm.join(ticket);
  Machine& machine = b.machine();
  ASSERT_TRUE(swarm.run_until([&] { return b.content_bytes() > 2 * mib; }, 1min));
  ASSERT_FALSE(b.holds(large.cid));

  machine.act([&] {
    machine.engine().forget(ticket.space);
    machine.store().drop_space(ticket.space);
  });
  const Member& again = swarm.join(ticket, {.machine = &machine});
  swarm.settle(2min);

  EXPECT_TRUE(again.holds(large));
  EXPECT_EQ(machine.store().stored_bytes(), 8 * mib + 200 * 20 * kib);
}

}  // namespace
}  // namespace driftless::sim

// Ceilings on the costs that can be counted. Each test prints its figures, for docs/testing.md.
#include <gtest/gtest.h>

#include "sim/simulator/oracle.h"
#include "sim/simulator/spread.h"

namespace driftless::sim {
namespace {

template <class... Args>
void report(fmt::format_string<Args...> format, Args&&... args) {
  fmt::print("    {}\n", fmt::format(format, std::forward<Args>(args)...));
}

struct Cost {
  std::uint64_t rounds = 0;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;  ///< Read on both sides.
  std::uint64_t entries = 0;
};

/// A server, and a client that connects only when it is told to sync.
struct Pair {
  explicit Pair(Joining joining = {})
      : client(swarm.join(server,
                          on_machine(std::move(joining), swarm.add_machine({.online = false})))) {}

  static Joining on_machine(Joining joining, Machine& machine) {
    joining.machine = &machine;
    return joining;
  }

  Cost sync(SyncTask request = {}) {
    const std::uint64_t rows = server.rows_read() + client.rows_read();
    auto task = client.start(std::move(request));
    EXPECT_TRUE(swarm.run_until([&] { return task->done; }, 1min));
    const SyncResult result = task->result;
    EXPECT_EQ(result.finished, 1);
    task.reset();
    client.machine().act([] {});
    swarm.run_for(5s);
    EXPECT_TRUE(swarm.network.connections(client.host(), server.host()).empty());
    return {result.rounds, result.bytes_sent + result.bytes_received,
            server.rows_read() + client.rows_read() - rows,
            result.entries_sent + result.entries_received};
  }

  /// New keys between those of `put_many("key", keys, ...)`, half of them on each side.
  void scatter(std::size_t differences, std::size_t keys) {
    for (Member* member : {&server, &client}) {
      std::vector<Draft> drafts;
      for (std::size_t i = 0; i < differences / 2; ++i) {
        const std::string key = fmt::format("key{}.{}", swarm.dice.below(keys), ++scattered);
        drafts.push_back(Draft::inline_value(key, "value"));
      }
      member->write(std::move(drafts));
    }
  }

  Swarm swarm;
  Member& server = swarm.found();
  Member& client;
  std::size_t scattered = 0;
};

/// Pairs that agree on 1,000 and on 100,000 entries with content. The tests leave them agreeing.
struct SmallAndLargeSpace : testing::Test {
  static constexpr std::size_t small_keys = 1000;
  static constexpr std::size_t large_keys = 100'000;

  static std::unique_ptr<Pair> filled(std::size_t keys) {
    auto pair = std::make_unique<Pair>();
    pair->server.put_many("doc/", 100, 8);
    pair->server.put_many("key", keys - 100, 260);
    pair->sync();
    pair->sync();
    EXPECT_EQ(pair->client.summary().entries, keys);
    EXPECT_EQ(pair->client.missing(), 0);
    return pair;
  }
  static void SetUpTestSuite() {
    small = filled(small_keys);
    large = filled(large_keys);
  }
  static void TearDownTestSuite() {
    small.reset();
    large.reset();
  }

  static inline std::unique_ptr<Pair> small;
  static inline std::unique_ptr<Pair> large;
};

TEST_F(SmallAndLargeSpace, NothingToDoIsOneRoundTripAndTheSameRows) {
  const Cost in_small = small->sync();
  const Cost in_large = large->sync();
  report("nothing to do: {} round trip, {} bytes; {} rows read at 1,000 and {} at 100,000",
         in_large.rounds, in_large.bytes, in_small.rows, in_large.rows);
  EXPECT_EQ(in_large.rounds, 1);
  EXPECT_LT(in_large.bytes, 400);
  EXPECT_EQ(in_large.rows, in_small.rows);
}

TEST_F(SmallAndLargeSpace, ScatteredDifferencesCostLittleByCursor) {
  large->scatter(100, large_keys);
  const Cost cost = large->sync();
  report("100 differences in 100,000, by cursor: {} round trips, {} bytes", cost.rounds,
         cost.bytes);
  EXPECT_EQ(large->client.summary(), large->server.summary());
  EXPECT_LE(cost.rounds, 2);
  EXPECT_LT(cost.bytes, 10 * kib);
}

TEST_F(SmallAndLargeSpace, ScatteredDifferencesCostLittleBetweenStrangers) {
  large->scatter(100, large_keys);
  const Cost cost = large->sync({.no_cursor = true});
  report("100 differences in 100,000, as strangers: {} round trips, {} bytes", cost.rounds,
         cost.bytes);
  EXPECT_EQ(large->client.summary(), large->server.summary());
  EXPECT_LE(cost.rounds, 5);
  EXPECT_LT(cost.bytes, 90 * kib);
}

TEST_F(SmallAndLargeSpace, OverwrittenEntriesDoNotTravelBetweenStrangers) {
  const auto overwrite = [](Member& writer) {
    std::vector<Draft> drafts;
    drafts.reserve(100);
    for (std::size_t i = 0; i < 100; ++i) {
      drafts.push_back(Draft::inline_value(fmt::format("key{}", i * 997), "value"));
    }
    writer.write(std::move(drafts));
  };
  overwrite(large->client);
  large->sync();
  for (const auto& writers :
       {std::vector{&large->server}, {&large->client}, {&large->server, &large->client}}) {
    for (Member* writer : writers) {
      overwrite(*writer);
    }
    const Cost cost = large->sync({.no_cursor = true});
    report("{} overwrites in 100,000, as strangers: {} round trips, {} bytes", cost.entries,
           cost.rounds, cost.bytes);
    EXPECT_EQ(large->client.summary(), large->server.summary());
    EXPECT_EQ(cost.entries, 100 * writers.size());
    EXPECT_LE(cost.rounds, 4);
    EXPECT_LT(cost.bytes, 80 * kib);
  }
}

// Among so many differences, the short tags of some unrelated slots are bound to be equal. Only the
// side that wrote first holds any entry back, and only if it is the other that lists its versions.
TEST(Cost, AnEntryThatOnlySeemsToBeReplacedStillTravels) {
  for (const bool client_first : {true, false}) {
    Pair pair;
    pair.sync();
    const auto write = [&](Member& member, const char* suffix) {
      std::vector<Draft> drafts;
      drafts.reserve(10'000);
      for (std::size_t i = 0; i < 10'000; ++i) {
        drafts.push_back(Draft::inline_value(fmt::format("key{}{}", i, suffix), "value"));
      }
      member.write(std::move(drafts));
      pair.swarm.run_for(1s);
    };
    write(client_first ? pair.client : pair.server, "a");
    write(client_first ? pair.server : pair.client, "b");
    const Cost cost = pair.sync({.no_cursor = true});
    EXPECT_EQ(pair.client.summary(), pair.server.summary());
    EXPECT_EQ(cost.entries, 20'000);
  }
}

TEST_F(SmallAndLargeSpace, AScopeCostsAboutTheSame) {
  const auto cost_in = [](Pair& pair) {
    const std::uint64_t rows = pair.server.rows_read();
    const Member& reader = pair.swarm.join(pair.server, {.scopes = {"tree:doc"}});
    pair.swarm.run_for(5s);
    EXPECT_EQ(reader.keys().size(), 100);
    reader.machine().stop();
    const Usage& usage = pair.swarm.network.usage(reader.host());
    const Cost cost{.bytes = usage.sent + usage.received, .rows = pair.server.rows_read() - rows};
    pair.sync();
    return cost;
  };
  const Cost in_small = cost_in(*small);
  const Cost in_large = cost_in(*large);
  report("a 100-key scope: {} bytes and {} rows read in 1,000 keys, {} and {} in 100,000",
         in_small.bytes, in_small.rows, in_large.bytes, in_large.rows);
  EXPECT_LT(in_large.bytes, in_small.bytes * 11 / 10);
  EXPECT_LT(in_large.rows, in_small.rows * 3 / 2);
}

std::size_t count_rows(const Member& member) {
  std::size_t rows = 0;
  member.machine().store().database().scan("", "\xff", Direction::forward, [&](ByteView, ByteView) {
    ++rows;
    return true;
  });
  return rows;
}

TEST(Cost, ServingAThousandScopesAddsNoRows) {
  Pair pair;
  std::vector<Draft> drafts;
  drafts.reserve(1000);
  for (int i = 0; i < 1000; ++i) {
    drafts.push_back(Draft::inline_value(fmt::format("{}/key", i), "value"));
  }
  pair.server.write(std::move(drafts));
  const auto sync_scope = [&](int i) {
    pair.sync({.scope = Scope::parse(fmt::format("tree:{}", i)).range});
  };
  sync_scope(0);
  EXPECT_EQ(pair.client.summary().entries, 1);
  const std::size_t rows = count_rows(pair.server);
  for (int i = 1; i < 1000; ++i) {
    sync_scope(i);
  }
  EXPECT_EQ(pair.client.summary(), pair.server.summary());
  EXPECT_EQ(count_rows(pair.server), rows);
}

TEST(Cost, AChainOfTenThousandBlocksTakesAFewRoundTripsAndOneMoreBlockMovesAlone) {
  Pair pair;
  Catalog& catalog = pair.swarm.catalog;
  std::vector<Blob> chain = {catalog.block({})};
  while (chain.size() < 10'000) {
    chain.push_back(catalog.block({chain.back().cid}));
  }
  pair.server.write({draft_of("log", chain.back())}, chain);
  const Cost whole = pair.sync();
  EXPECT_TRUE(pair.client.holds(chain.front()));
  EXPECT_LT(whole.rounds, 10);

  const Blob top = catalog.block({chain.back().cid});
  pair.server.put("log", top);
  const std::uint64_t before = pair.client.content_bytes();
  const Cost one_more = pair.sync();
  report("a chain of 10,000 blocks: {} round trips, {} bytes; one more block: {} bytes, {} rows",
         whole.rounds, whole.bytes, one_more.bytes, one_more.rows);
  EXPECT_EQ(pair.client.content_bytes() - before, top.bytes.size());
  EXPECT_LT(one_more.bytes, 1200);
  EXPECT_LT(one_more.rows, 300);
}

TEST(Cost, TenThousandUnheldWantsLeaveASwarmAlmostIdle) {
  Swarm swarm;
  swarm.defaults.dial_members = true;
  Member& owner = swarm.found({.policy = "none"});
  for (int i = 0; i < 10; ++i) {
    swarm.join(owner, {.policy = "none"});
  }
  const Member& wanting = swarm.join(owner);
  owner.name_many("absent/", 10'000);
  swarm.run_for(10min);
  ASSERT_EQ(wanting.missing(), 10'000);

  const Usage before = swarm.network.usage(wanting.host());
  swarm.run_for(60min);
  const Usage& after = swarm.network.usage(wanting.host());
  const std::uint64_t bytes = after.sent + after.received - before.sent - before.received;
  report("idle with 10,000 unheld wants and 12 members: {} bytes a minute, {} dials an hour",
         bytes / 60, after.dials - before.dials);
  EXPECT_LT(bytes / 60, 1000);
  EXPECT_LE(after.dials - before.dials, 14);
}

constexpr std::uint64_t large_blob = 24 * mib;
constexpr Line limited_line{.latency = 10ms, .upload = 2 * mib};

double seconds_until_held(Swarm& swarm, const Member& member, const Blob& blob) {
  const Instant start = swarm.timeline.now();
  EXPECT_TRUE(swarm.run_until([&] { return member.holds(blob.cid); }, 5min));
  return std::chrono::duration<double>(swarm.timeline.now() - start).count();
}

TEST(Cost, ALargeBlobComesFromThreePeersAlmostThreeTimesAsFast) {
  Swarm swarm;
  swarm.defaults.line = limited_line;
  Member& a = swarm.found();
  Member& b = swarm.join(a);
  Member& c = swarm.join(a);
  const Blob blob = a.put("large", large_blob);
  swarm.settle();

  const double from_one = seconds_until_held(swarm, swarm.join(a), blob);
  const double from_three =
      seconds_until_held(swarm, swarm.join(a, {.peers = {{&a, &b, &c}}}), blob);
  report("24 MiB at 2 MiB/s a peer: {:.2f} s from one, {:.2f} s from three", from_one, from_three);
  EXPECT_LT(from_one, 13);
  EXPECT_GE(from_one / from_three, 2.7);
}

TEST(Cost, ALargeBlobFlowsAlongAChainWithoutWaitingAtEachHop) {
  Swarm swarm;
  swarm.defaults.line = limited_line;
  Member& source = swarm.found();
  while (swarm.members().size() < 5) {
    swarm.join(swarm.members().back());
  }
  swarm.settle();

  const Blob blob = source.put("large", large_blob);
  const double seconds = seconds_until_held(swarm, swarm.members().back(), blob);
  report("24 MiB at 2 MiB/s over four hops: {:.2f} s", seconds);
  EXPECT_LT(seconds, 12 * 1.35);
}

TEST(Cost, AWriteReachesEachNodeAboutOnceInASmallOrALargeSwarm) {
  const Spread at_10 = measure_spread(10);
  const Spread at_100 = measure_spread(100);
  for (const Spread& spread : {at_10, at_100}) {
    report("{}", spread.text());
    EXPECT_LT(spread.copies, 1.1);
  }
  EXPECT_LT(at_100.bytes, at_10.bytes * 1.5);
}

}  // namespace
}  // namespace driftless::sim

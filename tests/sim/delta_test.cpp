// A new version of a blob costs what differs from the last one, and zeros cost next to nothing.
#include <gtest/gtest.h>

#include "blobs/delta/chunks.h"
#include "sim/simulator/tampering.h"
#include "sync/fetch/download.h"

namespace driftless::sim {
namespace {

Blob blob_with(Bytes bytes) { return {Cid::plain(blake3(bytes)), std::move(bytes)}; }

/// No two of the ten insertions are close, so only hints can find the bytes between them.
Bytes with_insertions(Bytes bytes) {
  const std::size_t step = bytes.size() / 10;
  for (std::size_t at = 1000; at < 10 * step; at += step) {
    bytes.insert(at, "a new line\n");
  }
  return bytes;
}

Bytes mostly_zeros(Catalog& catalog) {
  Bytes bytes(8 * mib, '\0');
  return bytes.replace(mib + 5, 100'000, catalog.plain(100'000).bytes);
}

/// Makes a member's requests look as a released node reads them.
void hide_new_fields(Swarm& swarm, const Member& asker) {
  tamper(swarm, asker, [](wire::Frame& frame) {
    if (frame.has_get_range()) {
      frame.mutable_get_range()->clear_hints();
      frame.mutable_get_range()->clear_omit_zeros();
    }
    return true;
  });
}

struct Deltas : testing::Test {
  Deltas() {
    watch_frames(swarm, [this](const Passage&, const wire::Frame& frame) {
      outline_requests += frame.get_range().outline() ? 1 : 0;
      hint_requests += frame.get_range().hints() ? 1 : 0;
    });
    swarm.settle();
  }

  /// Writes a new version, and returns the traffic that it takes to bring it to the reader.
  std::uint64_t cost_of(Bytes bytes) { return cost_of(std::move(bytes), writer); }
  std::uint64_t cost_of(Bytes bytes, Member& author) {
    const Blob blob = blob_with(std::move(bytes));
    const std::uint64_t before = swarm.traffic();
    author.put("d/key", blob);
    EXPECT_TRUE(swarm.run_until([&] { return reader.holds(blob.cid); }, 1min));
    EXPECT_TRUE(reader.holds(blob));
    return swarm.traffic() - before;
  }

  Bytes first_version(std::uint64_t size = 4 * mib) {
    Bytes bytes = swarm.catalog.plain(size).bytes;
    cost_of(bytes);
    return bytes;
  }

  Swarm swarm;
  Member& writer = swarm.found();
  Member& reader = swarm.join(writer);
  int outline_requests = 0;
  int hint_requests = 0;
};

TEST_F(Deltas, AreNotTriedForAFirstVersion) {
  first_version();
  EXPECT_EQ(outline_requests, 0);
}

TEST_F(Deltas, MakeOneEditCostItsOutlineAndAGroupOrTwo) {
  for (const std::uint64_t size : {200 * kib, 4 * mib}) {
    Bytes bytes = first_version(size);
    const std::uint64_t ceiling = (size / 500) + (36 * kib);
    hint_requests = 0;
    EXPECT_LT(cost_of(bytes.insert(0, "a new line\n")), ceiling);
    EXPECT_LT(cost_of(bytes.erase(size / 2, 20'000)), ceiling);
    EXPECT_LT(cost_of(bytes.replace(size / 3, 3, "new")), ceiling);
    EXPECT_LT(cost_of(bytes.append("a new line\n")), ceiling);
    EXPECT_EQ(hint_requests, 0);
  }
}

TEST_F(Deltas, MakeManyEditsCostAGroupEach) {
  EXPECT_LT(cost_of(with_insertions(first_version(12 * mib))), 250 * kib);
}

TEST_F(Deltas, AddLittleToAVersionThatSharesNothing) {
  first_version();
  EXPECT_LT(cost_of(swarm.catalog.plain(4 * mib).bytes), 4 * mib * 102 / 100);
}

TEST_F(Deltas, ComeThroughConnectionsThatAreTooShortForTheirOutline) {
  first_version(8 * mib);
  swarm.network.cut_after(writer.host(), 40 * kib);
  const Blob blob = writer.put("d/key", 2 * mib);
  EXPECT_TRUE(swarm.run_until([&] { return reader.holds(blob.cid); }, 30min));
}

TEST_F(Deltas, CostAPlainDownloadIfTheHintsAreFalse) {
  Bytes bytes = first_version(2 * mib);
  Bytes false_hints;
  tamper(swarm, writer, [&](wire::Frame& frame) {
    if (frame.slice().range().hints()) {
      frame.mutable_slice()->set_data(false_hints);
    }
    return true;
  });
  for (const Bytes& hints : {hints_for(ByteView(bytes).substr(100'000)), Bytes("odd"),
                             swarm.catalog.plain(200 * kib).bytes, Bytes(1000, '\0')}) {
    false_hints = hints;
    hint_requests = 0;
    bytes = with_insertions(bytes);
    EXPECT_LT(cost_of(bytes), 2 * mib * 112 / 100);
    EXPECT_EQ(hint_requests, 1);
  }
  EXPECT_EQ(swarm.network.usage(reader.host()).dials, 1);
}

TEST_F(Deltas, AreTakenFromAnotherPeerIfAnOutlineIsFalse) {
  Member& honest = swarm.join(writer);
  const Blob blob = blob_with(with_insertions(first_version()));
  writer.supply({&blob, 1});
  honest.supply({&blob, 1});
  tamper(swarm, writer, [](wire::Frame& frame) {
    if (frame.slice().range().outline()) {
      ++frame.mutable_slice()->mutable_proof()->back();
    }
    return true;
  });
  writer.name("d/key", blob);
  ASSERT_FALSE(swarm.run_until([&] { return reader.holds(blob.cid); }, 500ms));
  reader.pin(honest);
  EXPECT_TRUE(swarm.run_until([&] { return reader.holds(blob); }, 500ms));
}

TEST_F(Deltas, TakeNoHintsFromAPeerThatMayReadLess) {
  const Bytes bytes = first_version();
  Member& limited = swarm.join(reader, {.prefix = "d"});
  swarm.settle();
  writer.machine().stop();
  EXPECT_GT(cost_of(with_insertions(bytes), limited), 3 * mib);
  EXPECT_EQ(hint_requests, 0);
}

TEST_F(Deltas, GiveNoHintsOfABlobThatThePeerMayNotRead) {
  const Blob secret = writer.put("secret", 200 * kib);
  const Blob own = writer.put("public/key", 200 * kib);
  Impostor impostor(swarm, swarm.join(writer, {.prefix = "public"}));
  impostor.open_session(writer);
  for (const Blob* blob : {&secret, &own}) {
    wire::Frame frame;
    set_range(*frame.mutable_get_range(), blob->cid.hash, 200 * kib, {0, group_count(200 * kib)});
    frame.mutable_get_range()->set_outline(true);
    frame.mutable_get_range()->set_hints(true);
    impostor.send(frame);
  }
  swarm.run_for(1s);
  EXPECT_NE(impostor.transcript().find(hints_for(own.bytes)), Bytes::npos);
  EXPECT_EQ(impostor.transcript().find(hints_for(secret.bytes).substr(0, 8)), Bytes::npos);
}

TEST_F(Deltas, StillFindOneEditWithAReleasedPeer) {
  hide_new_fields(swarm, reader);
  Bytes bytes = first_version();
  EXPECT_LT(cost_of(bytes.insert(0, "a new line\n")), 50 * kib);
  EXPECT_GT(cost_of(with_insertions(bytes)), 3 * mib);
  EXPECT_EQ(swarm.network.usage(reader.host()).dials, 1);
}

using Zeros = Deltas;

// The first slices of a session have one group each, so their proofs weigh more.
TEST_F(Zeros, AreNotSent) { EXPECT_LT(cost_of(mostly_zeros(swarm.catalog)), 8 * mib / 25); }

TEST_F(Zeros, AreSentToAReleasedPeer) {
  hide_new_fields(swarm, reader);
  EXPECT_GT(cost_of(mostly_zeros(swarm.catalog)), 8 * mib);
}

TEST_F(Zeros, ThatAreFalseAreNotStored) {
  for (const std::uint32_t claimed : {0xffU, 0x1U, 0xffff'ffffU}) {
    Member& liar = swarm.join(writer);
    const Blob blob = writer.put("d/key", 2 * mib);
    swarm.settle();
    tamper(swarm, liar, [claimed](wire::Frame& frame) {
      if (frame.has_slice()) {
        frame.mutable_slice()->set_zero_groups(claimed);
        frame.mutable_slice()->mutable_data()->erase(0, (claimed & 0xffU) * limits::group_bytes);
      }
      return true;
    });
    Member& asker = swarm.join(liar);
    swarm.run_for(2s);
    EXPECT_EQ(asker.content_bytes(), 0);
    asker.pin(writer);
    EXPECT_TRUE(swarm.run_until([&] { return asker.holds(blob); }));
  }
}

}  // namespace
}  // namespace driftless::sim

#include "blobs/delta/delta.h"

#include "base/codec.h"
#include "base/zeros.h"
#include "fixture.h"

namespace driftless {
namespace {

/// A download of `new_bytes` on a machine that has `old_bytes`.
struct NewVersion {
  NewVersion(const Bytes& old_bytes, Bytes new_bytes)
      : provider(std::move(new_bytes)),
        partial(provider.open_at(*machine.blobs)),
        delta(*machine.blobs, provider.bytes.size(),
              machine.blobs->put(hash_of(old_bytes), old_bytes)) {}

  void outline_and_index() {
    delta.add_outline(*partial, provider.all(), provider.outline().proof);
    while (delta.index_more()) {
    }
  }

  void add_true_hints() {
    for (std::uint64_t first = 0; first < provider.all().end; first += hint_groups) {
      const ByteView bytes = ByteView(provider.bytes).substr(first * group, hint_groups * group);
      delta.add_hints(*partial, {first, first + group_count(bytes.size())}, hints_for(bytes));
    }
  }

  bool starts_with_basis() {
    delta.probe(*partial, provider.machine.blobs->outline(provider.blob, delta.last_group()).proof);
    return delta.starts_with_basis();
  }

  [[nodiscard]] std::uint64_t missing_groups() const {
    std::uint64_t count = 0;
    for (const GroupRange& run : partial->missing(provider.all())) {
      count += run.end - run.begin;
    }
    return count;
  }

  bool completes() { return machine.read_all(provider.complete(*partial)) == provider.bytes; }

  Provider provider;
  Machine machine;
  std::shared_ptr<Partial> partial;
  Delta delta;
};

TEST(Chunks, AreTheSameSoonAfterAnInsertion) {
  const Bytes bytes = content(mib);
  const std::vector<Chunk> before = chunks_of(3, bytes);
  const std::vector<Chunk> after = chunks_of(0, "new" + bytes);
  EXPECT_NEAR(static_cast<double>(before.size()), 128, 20);
  EXPECT_TRUE(std::equal(before.rbegin(), before.rend() - 3, after.rbegin()));
  EXPECT_EQ(chunks_in_hints(hints_for(bytes), 3, bytes.size()), before);
}

TEST(Chunks, AreCutAsTheProtocolSays) {
  EXPECT_EQ(blake3(hints_for(content(mib))).hex(),
            "7c5227589583e91957fb2d258511aecbb78979f26d838b0187aa235dfd751d1f");
}

TEST(Deltas, NeedNoHintsForOneInsertionOrDeletion) {
  const Bytes old_bytes = content(big);
  for (const std::uint64_t at : {std::uint64_t{0}, std::uint64_t{500'000}, big - 900}) {
    for (const Bytes& bytes :
         {Bytes(old_bytes).insert(at, "new"), Bytes(old_bytes).erase(at, 99)}) {
      NewVersion version(old_bytes, bytes);
      version.delta.add_outline(*version.partial, version.provider.all(),
                                version.provider.outline().proof);
      EXPECT_LE(version.missing_groups(), 1) << at;
      EXPECT_LE(version.delta.unused_bytes(), 2 * group);
      EXPECT_TRUE(version.completes());
    }
  }
}

TEST(Deltas, LoseAboutAGroupToEachOfManyEdits) {
  Bytes lines;
  for (int number = 0; lines.size() < 5 * mib; ++number) {
    lines += "a line of a log that differs from the others only in its number, which is " +
             std::to_string(number * 7919ULL) + '\n';
  }
  for (const Bytes& old_bytes : {content(5 * mib), lines}) {
    Bytes bytes = old_bytes;
    for (std::uint64_t edit = 0; edit < 20; ++edit) {
      bytes.replace(edit * 250'007, (edit % 3) * 1000, content((edit % 4) * 500 + 1));
    }
    std::rotate(bytes.begin(), bytes.begin() + 3'000'000, bytes.end());
    NewVersion version(old_bytes, bytes);
    version.outline_and_index();
    EXPECT_GT(version.missing_groups(), 300);
    version.add_true_hints();
    EXPECT_LE(version.missing_groups(), 26);
    EXPECT_TRUE(version.completes());
  }
}

TEST(Deltas, StoreNothingFromFalseHintsAndDoBoundedWork) {
  const Bytes old_bytes = content(big);
  // Each of these names a chunk of the basis, at a new shift, and claims a short length.
  Encoder misleading;
  for (int repeats = 0; repeats < 200; ++repeats) {
    for (const Chunk& chunk : chunks_of(0, old_bytes)) {
      misleading.fixed64((chunk.fingerprint << 16U) | (4 * kib));
    }
  }
  for (const Bytes& hints : {misleading.take(), hints_for(old_bytes), content(4001),
                             Bytes(80'000, '\0'), Bytes(800, '\xff'), Bytes()}) {
    NewVersion version(old_bytes, content(big, 1));
    version.outline_and_index();
    const std::uint64_t calls = version.machine.disk->calls();
    version.delta.add_hints(*version.partial, version.provider.all(), hints);
    EXPECT_LT(version.machine.disk->calls() - calls, 3 * version.provider.all().end);
    EXPECT_TRUE(version.partial->groups().empty());
    EXPECT_TRUE(version.completes());
  }
}

TEST(Deltas, StoreNoGuessWithoutItsOutline) {
  NewVersion version(content(medium), content(big));
  EXPECT_TRUE(version.partial->add_guess({0, 4}, version.provider.bytes).empty());
}

TEST(Deltas, TellAnAppendFromOtherChangesByOneShortOutline) {
  for (const std::uint64_t size : {medium, 64 * group, 65 * group, big}) {
    const Bytes old_bytes = content(size);
    Bytes bytes = old_bytes + content(medium, 1);
    EXPECT_TRUE(NewVersion(old_bytes, bytes).starts_with_basis()) << size;
    for (const std::uint64_t at : {std::uint64_t{0}, size / 2, (size / group * group) - 1}) {
      bytes[at] ^= 1;
      EXPECT_FALSE(NewVersion(old_bytes, bytes).starts_with_basis()) << size << ' ' << at;
      bytes[at] ^= 1;
    }
  }
}

TEST(ChunkIndexes, KeepOnlyASampleOfAVeryLargeBlob) {
  const std::vector<Chunk> chunks = chunks_of(0, content(4 * mib));
  ChunkIndex index(mib * 1024 * 9);
  index.add(chunks);
  index.sort();
  const auto found = std::ranges::count_if(
      chunks, [&](const Chunk& chunk) { return index.find(chunk.fingerprint) == chunk.offset; });
  EXPECT_GT(found, chunks.size() / 20);
  EXPECT_LT(found, chunks.size() / 5);
}

TEST(Holes, DoNotHideDamageInADownloadThatIsResumed) {
  const Provider provider(content(group) + Bytes(big, '\0'));
  const Machine machine;
  provider.send(*provider.open_at(*machine.blobs), {0, 1});
  machine.disk->open(machine.only("partial", ".data"))->write(9 * group, "left by a power cut");
  const auto partial = provider.open_at(*machine.blobs);
  EXPECT_TRUE(machine.read_all(provider.complete(*partial)) == provider.bytes);
}

TEST(Holes, AreWholeBlocksOfZeros) {
  const Bytes bytes = Bytes(hole_bytes + 5, '\0') + 'x' + Bytes(3 * hole_bytes, '\0');
  const ByteRun hole = first_run(0, bytes);
  EXPECT_TRUE(hole.zeros);
  EXPECT_EQ(hole.bytes.size(), hole_bytes);
  const ByteRun data = first_run(hole_bytes + 2, ByteView(bytes).substr(hole_bytes + 2));
  EXPECT_FALSE(data.zeros);
  EXPECT_EQ(data.bytes.size(), hole_bytes - 2);
}

}  // namespace
}  // namespace driftless

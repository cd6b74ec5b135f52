#include "blobs/delta/delta.h"
#include "fixture.h"

namespace driftless {
namespace {

TEST(Slices, EveryRangeVerifiesByItself) {
  for (const std::uint64_t size :
       {(4 * group) + 1, (7 * group) - 1, 8 * group, (8 * group) + 1, (11 * group) + kib}) {
    const Provider provider(content(size));
    for (std::uint64_t begin = 0; begin < provider.all().end; ++begin) {
      for (std::uint64_t end = begin + 1; end <= std::min(provider.all().end, begin + 8); ++end) {
        const Machine machine;
        const auto partial = provider.open_at(*machine.blobs);
        provider.send(*partial, {begin, end});
        EXPECT_EQ(partial->groups(), (Groups{{begin, end}}));
        const Slice passed_on = partial->slice({begin, end});
        EXPECT_TRUE(passed_on.data == provider.bytes.substr(begin * group, (end - begin) * group));
        EXPECT_EQ(passed_on.proof, provider.slice({begin, end}).proof);
      }
    }
  }
}

TEST(Slices, ArriveInAnyOrderAndMayOverlap) {
  Random random(Seed{});
  for (const std::uint64_t size : {medium, mib, mib + 1, big, (3 * mib) - 1}) {
    const Provider provider(content(size));
    const Machine machine;
    const auto partial = provider.open_at(*machine.blobs);
    for (int i = 0; i < 30; ++i) {
      const std::uint64_t begin = random.below(provider.all().end);
      provider.send(*partial, {begin, std::min(provider.all().end, begin + 1 + random.below(8))});
    }
    const StoredBlob blob = provider.complete(*partial);
    EXPECT_TRUE(machine.read_all(blob) == provider.bytes);
    EXPECT_EQ(machine.blobs->outline(blob, provider.all()).proof, provider.outline().proof);
    EXPECT_TRUE(partial->read(5, size) == provider.bytes.substr(5));
    EXPECT_TRUE(machine.blobs->idle_partials().empty());
  }
}

TEST(Slices, AMediumBlobCostsNoFileAndNoSync) {
  const Provider provider(content(medium));
  const Machine machine;
  machine.blobs->put(hash_of("first"), "first");
  const std::uint64_t before = machine.disk->calls();
  provider.complete(*provider.open_at(*machine.blobs));
  EXPECT_EQ(machine.disk->calls() - before, 3U);  // A look for earlier progress, and two appends.
}

class Lies : public testing::Test {
 protected:
  std::optional<ErrorCode> add(const Slice& slice) {
    return error_of([&] { partial_->add(slice.groups, slice.proof, slice.data); });
  }

  Provider provider_{content(big)};
  Machine machine_;
  std::shared_ptr<Partial> partial_ = provider_.open_at(*machine_.blobs);
  Slice honest_ = provider_.slice({8, 16});
};

TEST_F(Lies, AreCaughtAtTheFirstBadGroup) {
  honest_.data[(3 * group) + 1] ^= 1;
  EXPECT_EQ(add(honest_), ErrorCode::corrupt);
  EXPECT_EQ(partial_->groups(), (Groups{{8, 11}}));
  EXPECT_EQ(error_of([&] { partial_->slice({10, 12}); }), ErrorCode::incomplete);
  EXPECT_EQ(error_of([&] { partial_->finish(); }), ErrorCode::incomplete);
  EXPECT_TRUE(machine_.read_all(provider_.complete(*partial_)) == provider_.bytes);
}

TEST_F(Lies, AnywhereInAProofStoreNothing) {
  for (std::size_t at = 0; at < honest_.proof.size(); at += 31) {
    Slice lie = honest_;
    lie.proof[at] ^= 1;
    EXPECT_EQ(add(lie), ErrorCode::corrupt);
  }
  const auto& [groups, proof, data] = honest_;
  EXPECT_EQ(add({groups, proof + 'x', data}), ErrorCode::corrupt);
  EXPECT_EQ(add({groups, proof.substr(1), data}), ErrorCode::corrupt);
  EXPECT_EQ(add({groups, proof, data + 'x'}), ErrorCode::corrupt);
  EXPECT_EQ(add({groups, proof, ""}), ErrorCode::corrupt);
  EXPECT_EQ(add({{0, 8}, proof, data}), ErrorCode::corrupt);
  EXPECT_EQ(machine_.disk->used_bytes(), 0U);
}

TEST_F(Lies, AboutRangesAreRefused) {
  for (const GroupRange range : {GroupRange{3, 3},
                                 {5, 2},
                                 {69, 71},
                                 {0, UINT64_MAX},
                                 {UINT64_MAX - 1, UINT64_MAX},
                                 {0, 9}}) {
    EXPECT_EQ(add({range, honest_.proof, honest_.data}), ErrorCode::corrupt);
    EXPECT_EQ(error_of([&] { partial_->slice(range); }), ErrorCode::corrupt);
    EXPECT_EQ(error_of([&] { return provider_.slice(range); }), ErrorCode::corrupt);
  }
}

TEST_F(Lies, AboutTheSizeNeverGiveAFinishedBlob) {
  const Digest& hash = provider_.blob.hash.digest;
  for (const std::uint64_t size : {big - 1, big + 1, big - 7, big + group, mib, 2 * mib}) {
    const auto partial = machine_.blobs->open_partial("wrong", hash, size);
    for (std::uint64_t at = 0; at < provider_.all().end; ++at) {
      Slice slice = provider_.slice({at, at + 1});
      slice.data.resize(std::min(group, size - std::min(size, at * group)));
      error_of([&] { partial->add(slice.groups, slice.proof, slice.data); });
    }
    const Slice outline = provider_.outline();
    const StoredBlob basis = machine_.blobs->put(provider_.blob.hash, provider_.bytes);
    Delta delta(*machine_.blobs, size, basis);
    error_of([&] { delta.add_outline(*partial, outline.groups, outline.proof); });
    EXPECT_EQ(error_of([&] { partial->finish(); }), ErrorCode::incomplete) << size;
  }
  EXPECT_TRUE(machine_.blobs->open_partial("huge", hash, limits::blob_bytes)->groups().empty());
  for (const std::uint64_t size : {std::uint64_t{0}, 4 * group, limits::blob_bytes + 1}) {
    EXPECT_EQ(error_of([&] { machine_.blobs->open_partial("x", hash, size); }), ErrorCode::corrupt);
  }
}

TEST(Resumption, ACleanCloseKeepsAllProgressThroughAPowerCut) {
  for (const std::uint64_t size : {medium, big}) {
    const Provider provider(content(size));
    Machine machine;
    provider.send(*provider.open_at(*machine.blobs), {3, 17});
    machine.cut_power(size);
    EXPECT_EQ(machine.blobs->idle_partials(), std::vector<std::string>{"download"});
    const auto partial = provider.open_at(*machine.blobs);
    EXPECT_EQ(partial->groups(), (Groups{{3, 17}}));
    EXPECT_TRUE(machine.read_all(provider.complete(*partial)) == provider.bytes);
    EXPECT_TRUE(machine.blobs->idle_partials().empty());
  }
}

TEST(Resumption, SavedGroupsAreNotReadAgain) {
  const Provider provider(content(big));
  const Machine machine;
  provider.send(*provider.open_at(*machine.blobs), {0, 64});
  const std::uint64_t before = machine.disk->calls();
  EXPECT_EQ(provider.open_at(*machine.blobs)->groups(), (Groups{{0, 64}}));
  EXPECT_LT(machine.disk->calls() - before, 12U);
}

TEST(Resumption, AKillLosesNothingThatWasVerified) {
  const Provider provider(content(3 * mib));
  Machine machine;
  provider.send(*provider.open_at(*machine.blobs), {0, 20});
  auto partial = provider.open_at(*machine.blobs);
  provider.send(*partial, {20, 33});
  provider.send(*partial, {150, 192});
  machine.disk->halt_after(0);
  partial.reset();
  machine.restart();
  EXPECT_EQ(provider.open_at(*machine.blobs)->groups(), (Groups{{0, 33}, {150, 192}}));
}

TEST(Resumption, AnotherBlobUnderTheSameNameStartsAfresh) {
  const Provider first(content(big));
  const Provider second(content(big, 1));
  const Machine machine;
  first.send(*first.open_at(*machine.blobs), {0, 30});
  const auto partial = second.open_at(*machine.blobs);
  EXPECT_TRUE(partial->groups().empty());
  EXPECT_TRUE(machine.read_all(second.complete(*partial)) == second.bytes);
}

TEST(Resumption, DamagedGroupsAreForgottenForGood) {
  const Provider provider(content(big));
  const Machine machine;
  provider.send(*provider.open_at(*machine.blobs), {0, 30});
  flip_byte(*machine.disk->open("partial/download.data"), 5 * group);
  EXPECT_EQ(error_of([&] { provider.open_at(*machine.blobs)->slice({4, 6}); }), ErrorCode::corrupt);
  const auto partial = provider.open_at(*machine.blobs);
  EXPECT_EQ(partial->groups(), (Groups{{0, 5}, {6, 30}}));
  EXPECT_TRUE(machine.read_all(provider.complete(*partial)) == provider.bytes);
}

TEST(Partials, OnlyIdleOnesAreListedAndRemoved) {
  const Provider provider(content(big));
  const Machine machine;
  auto partial = provider.open_at(*machine.blobs);
  provider.send(*partial, {0, 8});
  EXPECT_EQ(error_of([&] { return provider.open_at(*machine.blobs); }), ErrorCode::busy);
  EXPECT_TRUE(machine.blobs->idle_partials().empty());
  EXPECT_EQ(machine.blobs->remove_partial("download"), 0U);
  partial.reset();
  EXPECT_GE(machine.blobs->remove_partial("download"), 8 * group);

  partial = provider.open_at(*machine.blobs);
  provider.send(*partial, {0, 8});
  partial->discard();
  partial.reset();
  EXPECT_EQ(machine.disk->used_bytes(), 0U);
  EXPECT_EQ(error_of([&] { machine.blobs->open_partial("../x", {}, big); }), ErrorCode::invalid);
}

TEST(Outlines, LeaveOnlyWhatChangedToBeFetched) {
  const Bytes old_bytes = content(big);
  Bytes new_bytes = old_bytes + content(medium);
  new_bytes[10 * group] ^= 1;
  const Provider provider(new_bytes);
  const Machine machine;
  const StoredBlob basis = machine.blobs->put(hash_of(old_bytes), old_bytes);
  flip_byte(*machine.disk->open(machine.only("sealed", ".data")), 40 * group);

  const auto partial = provider.open_at(*machine.blobs);
  const Slice outline = provider.outline();
  EXPECT_EQ(outline.data, "");
  EXPECT_EQ(outline.proof.size(), provider.all().end * Digest::size);
  Delta(*machine.blobs, new_bytes.size(), basis)
      .add_outline(*partial, outline.groups, outline.proof);
  EXPECT_EQ(partial->groups(), (Groups{{0, 10}, {11, 40}, {41, 69}}));
  EXPECT_TRUE(machine.read_all(provider.complete(*partial)) == new_bytes);
}

TEST(Outlines, ATruncatedVersionNeedsNothingFetched) {
  const Bytes old_bytes = content(big);
  const Provider provider(old_bytes.substr(0, medium));
  const Machine machine;
  machine.disk->create("/lent")->write(0, old_bytes);
  const StoredBlob basis = machine.blobs->put_lent("/lent", source_of(old_bytes));
  const auto partial = provider.open_at(*machine.blobs);
  Delta(*machine.blobs, medium, basis)
      .add_outline(*partial, provider.all(), provider.outline().proof);
  EXPECT_TRUE(machine.read_all(partial->finish()) == provider.bytes);
}

TEST(Outlines, AWrongOneIsCorruptAndAMissingBasisIsNot) {
  const Provider provider(content(big));
  const Machine machine;
  const StoredBlob basis = machine.blobs->put(provider.blob.hash, provider.bytes);
  const auto partial = provider.open_at(*machine.blobs);
  Delta delta(*machine.blobs, big, basis);
  Bytes wrong = provider.outline().proof;
  wrong.back() ^= 1;
  EXPECT_EQ(error_of([&] { delta.add_outline(*partial, provider.all(), wrong); }),
            ErrorCode::corrupt);
  machine.disk->remove(machine.only("sealed", ".data"));
  delta.add_outline(*partial, provider.all(), provider.outline().proof);
  EXPECT_TRUE(partial->groups().empty());
}

}  // namespace
}  // namespace driftless

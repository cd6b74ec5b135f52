// Snapshots, and long work that goes in steps.
#include "store/snapshot.h"

#include "base/limits.h"
#include "store/verify/verify.h"
#include "support/refusal.h"
#include "unit/store/site.h"

namespace driftless {
namespace {

Lines rows_of(Kv& kv, Direction direction) {
  Lines rows;
  kv.scan("1", "9", direction, [&](ByteView key, ByteView value) {
    rows.push_back(Bytes(key) + '=' + Bytes(value));
    return true;
  });
  return rows;
}

void expect_snapshots_stand_still(Kv& kv) {
  Batch rows;
  for (int number = 0; number < 200; ++number) {
    rows[std::to_string(number)] = "old";
  }
  kv.write(rows);
  const Lines forward = rows_of(kv, Direction::forward);
  const Lines backward = rows_of(kv, Direction::backward);
  const auto first = kv.snapshot();
  kv.write({{"1", std::nullopt}, {"150", "new"}, {"150a", "new"}});
  const Lines between = rows_of(kv, Direction::forward);
  const auto second = kv.snapshot();
  kv.erase_range("12", "7");

  EXPECT_EQ(rows_of(*first, Direction::forward), forward);
  EXPECT_EQ(rows_of(*first, Direction::backward), backward);
  EXPECT_EQ(rows_of(*second, Direction::forward), between);
  EXPECT_EQ(first->get("150"), "old");
  EXPECT_EQ(first->get("150a"), std::nullopt);
  EXPECT_EQ(second->get("150"), "new");
}

TEST(KvSnapshots, StandStillInMemory) {
  MemoryKv kv;
  expect_snapshots_stand_still(kv);
}

TEST(KvSnapshots, StandStillOnDisk) {
  const Scratch scratch;
  expect_snapshots_stand_still(*open_rocks(scratch.path() + "/store"));
}

TEST(ErasedRanges, MayLieBetweenWritesInOneLog) {
  const Scratch scratch;
  auto kv = open_rocks(scratch.path() + "/store");
  for (const SpaceNumber space : {1U, 2U, 3U}) {
    kv->write({{row_prefix(space) + "row", "value"}});
    kv->erase_range(row_prefix(space - 1), row_prefix(space));
  }
  kv.reset();
  kv = open_rocks(scratch.path() + "/store");
  EXPECT_EQ(kv->get(row_prefix(2) + "row"), std::nullopt);
  EXPECT_EQ(kv->get(row_prefix(3) + "row"), "value");
}

class Snapshots : public testing::Test {
 protected:
  void put(const std::string& key, const Block& block) {
    site.supply({block});
    site.point(key, block);
  }

  /// Steps until the collector has copied a pack's blobs, and has yet to name the copies.
  void copy_a_pack(Collector& collector) {
    std::function<void()> copy;
    while (!copy) {
      ASSERT_TRUE(collector.step());
      copy = collector.take_file_work();
    }
    copy();
    ASSERT_EQ(site.store().blobs().files().size(), 2U);
  }

  Site site{1};
  const SpaceId id = site.own().space().id();
  const Block small = plain("small");
  const Block other = plain("other");
  const Block large = plain("large", 2 * mib);
};

TEST_F(Snapshots, ABlobStaysReadableThoughItsSpaceIsDroppedAndCollected) {
  put("small", small);
  put("large", large);
  BlobStore& blobs = site.store().blobs();
  {
    Snapshot snapshot(site.store(), Snapshot::Of::rows_and_blobs);
    const Space& space = snapshot.space(id);
    site.store().drop_space(id);
    site.collect(Collector::Reason::asked);
    for (const Block& block : {small, large}) {
      const StoredBlob blob = space.content().open(block.cid.hash).value();
      EXPECT_TRUE(blobs.read(blob, 0, block.bytes.size()) == block.bytes);
    }
    EXPECT_REFUSED(not_found, "no space", Snapshot(site.store()).space(id));
  }
  EXPECT_TRUE(blobs.files().empty());
}

TEST_F(Snapshots, EachHasTheGrantsOfItsOwnMomentAndReadsThemOnce) {
  Snapshot before(site.store());
  for (int invite = 0; invite < 50; ++invite) {
    site.invite();
  }
  EXPECT_EQ(Snapshot(site.store()).space(id).access_list().grants().size(), 51U);
  const std::uint64_t rows = site.store().database().rows_read();
  EXPECT_EQ(Snapshot(site.store()).space(id).access_list().grants().size(), 51U);
  EXPECT_LT(site.store().database().rows_read() - rows, 10U);
  EXPECT_EQ(before.space(id).access_list().grants().size(), 1U);
}

TEST_F(Snapshots, ABlobMayBeDroppedWhileTheCollectorCopiesIt) {
  put("stays", small);
  put("goes later", plain("later"));
  put("goes", other);
  site.erase("goes");
  Collector collector(site.store(), Collector::Reason::asked);
  copy_a_pack(collector);
  const StoredBlob later{plain("later").cid.hash,
                         site.space().content().find(plain("later").cid.hash).location.value()};
  site.erase("goes later");
  site.space().drop({&later, 1});
  while (collector.step()) {
  }
  EXPECT_TRUE(site.holds(small));
  EXPECT_FALSE(site.holds(plain("later")));
  EXPECT_EQ(site.problems(), Lines());
}

TEST_F(Snapshots, ASpaceMayBeDroppedWhileTheCollectorCopiesItsBlobs) {
  put("stays", small);
  put("goes", other);
  site.erase("goes");
  Collector collector(site.store(), Collector::Reason::asked);
  copy_a_pack(collector);
  site.store().drop_space(id);
  while (collector.step()) {
  }
  EXPECT_TRUE(site.store().blobs().files().empty());
}

TEST_F(Snapshots, DroppingASpaceGoesInStepsAndTheNextOpeningFinishesIt) {
  std::vector<Block> blocks;
  while (blocks.size() <= 2 * limits::cascade_step) {
    blocks.push_back(plain(std::to_string(blocks.size())));
  }
  site.supply(blocks);
  const auto packed = [&] { return site.store().tables().packed.first(SIZE_MAX).size(); };
  site.store().drop_space(id);
  ASSERT_TRUE(site.store().erase_dropped_rows());
  EXPECT_EQ(packed(), blocks.size() - limits::cascade_step);
  EXPECT_EQ(verify_files(site.store(), false), Lines());
  site.reopen();
  EXPECT_EQ(packed(), 0U);
  EXPECT_FALSE(site.store().erase_dropped_rows());
}

}  // namespace
}  // namespace driftless

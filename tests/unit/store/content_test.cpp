// Wants, links and garbage.
#include "base/limits.h"
#include "unit/store/site.h"

namespace driftless {
namespace {

using Reason = Collector::Reason;

class Blobs : public testing::Test {
 protected:
  Blobs() { site.own(); }
  void TearDown() override { EXPECT_EQ(site.problems(), Lines()); }

  void put(const std::string& key, const Block& block) {
    site.supply({block});
    site.point(key, block);
  }

  /// Each block links to the one before.
  static std::vector<Block> chain(std::size_t length) {
    std::vector<Block> blocks{plain("start")};
    while (blocks.size() < length) {
      blocks.push_back(linking("change", {blocks.back()}));
    }
    return blocks;
  }

  std::vector<FeedRow::Kind> feed_since(Seq seq) {
    std::vector<FeedRow::Kind> kinds;
    site.space().feed().scan(seq, [&](Seq, const FeedRow& row) {
      kinds.push_back(row.kind);
      return true;
    });
    return kinds;
  }

  Site site{1};
  const Block photo = plain("photo");
  const Block video = plain("video", 2 * mib);
  const Block page = linking("page", {photo, photo});
  const Block book = linking("book", {page, video});
};

TEST_F(Blobs, AWantSurvivesReopeningAndEndsWithOneReadyRow) {
  site.point("k", photo);
  site.reopen();
  EXPECT_EQ(site.wants(), hashes({photo}));
  EXPECT_EQ(site.space().totals().missing_bytes, photo.bytes.size());
  const Seq before = site.space().feed().end().seq;
  site.supply({photo});
  site.supply({photo});
  EXPECT_EQ(site.wants(), hashes({}));
  EXPECT_EQ(feed_since(before), (std::vector{FeedRow::Kind::blob, FeedRow::Kind::ready}));
}

TEST_F(Blobs, APolicyChangeAddsAndCancelsWants) {
  site.set_policy("only:a");
  site.point("a/k", photo);
  site.point("b/k", video);
  EXPECT_EQ(site.wants(), hashes({photo}));
  site.set_policy("all");
  site.reopen();
  EXPECT_EQ(site.wants(), hashes({photo, video}));
  site.set_policy("except:=a/k");
  EXPECT_EQ(site.wants(), hashes({video}));
}

TEST_F(Blobs, EachBlockThatComesMakesWantsOfItsLinks) {
  site.point("k", book);
  site.supply({book});
  EXPECT_EQ(site.wants(), hashes({page, video}));
  site.supply({page});
  EXPECT_EQ(site.wants(), hashes({photo, video}));
  site.set_policy("all", codec_bit(Codec::dag_cbor));
  EXPECT_EQ(site.wants(), hashes({}));
}

TEST_F(Blobs, OverwritingAKeyCancelsTheWantsUnderIt) {
  site.supply({book, page});
  site.point("k", book);
  site.point("other", page);
  site.put("k", "small");
  EXPECT_EQ(site.wants(), hashes({photo}));
  site.erase("other");
  EXPECT_EQ(site.wants(), hashes({}));
}

TEST_F(Blobs, TheSameBytesUnderTwoCodecsAreOneBlob) {
  Encoder link;
  photo.cid.encode(link);
  const Bytes bytes =
      Encoder().byte(0x12).sized(Encoder().byte(0x0a).sized(link.view()).view()).take();
  const Block as_raw{{Codec::raw, Hash::of(HashKind::sha256, bytes)}, bytes};
  const Block as_node{{Codec::dag_pb, as_raw.cid.hash, true}, bytes};
  put("raw", as_raw);
  EXPECT_EQ(site.wants(), hashes({}));
  site.point("node", as_node);
  EXPECT_EQ(site.wants(), hashes({photo}));
  EXPECT_EQ(site.space().totals().held_bytes, bytes.size());
  site.erase("node");
  EXPECT_EQ(site.collect(Reason::asked), 0U);
  EXPECT_EQ(site.wants(), hashes({}));
}

TEST_F(Blobs, AMalformedBlockIsHeldAndHasNoLinks) {
  const Block block{{Codec::dag_cbor, photo.cid.hash}, photo.bytes};
  put("k", block);
  EXPECT_TRUE(site.holds(block));
  EXPECT_EQ(site.wants(), hashes({}));
}

TEST_F(Blobs, ALongHistoryIsCountedInStepsAndOneMoreBlockCostsOne) {
  const std::vector<Block> blocks = chain(3 * limits::cascade_step);
  site.supply({blocks.begin() + 1, blocks.end() - 1});
  site.point("k", blocks[blocks.size() - 2]);
  EXPECT_TRUE(site.space().has_work());
  site.reopen();
  site.now += 2 * limits::spare_loose_micros;
  EXPECT_EQ(site.collect(Reason::asked), 0U);
  EXPECT_EQ(site.wants(), hashes({blocks.front()}));

  const std::uint64_t before = site.store().database().rows_read();
  put("k", blocks.back());
  site.space().finish_work();
  EXPECT_LT(site.store().database().rows_read() - before, 40U);

  site.erase("k");
  site.collect(Reason::asked);
  EXPECT_EQ(site.space().totals().held_bytes + site.space().totals().missing, 0U);
}

TEST_F(Blobs, GcFreesThroughLinksAndSparesWhatIsKeptOutsideThePolicy) {
  site.set_policy("none");
  site.supply({book, page, photo, video});
  site.point("book", book);
  site.point("page", page);
  EXPECT_EQ(site.collect(Reason::asked), 0U);
  site.erase("book");
  EXPECT_EQ(site.collect(Reason::asked), book.bytes.size() + video.bytes.size());
  EXPECT_TRUE(site.holds(page) && site.holds(photo));
  EXPECT_EQ(site.store().blobs().files().size(), 1U);
}

TEST_F(Blobs, LeftToItselfGcSparesLooseBlocksADayAndReplacedOnesAMonth) {
  put("k", photo);
  site.erase("k");
  site.supply({page});
  EXPECT_EQ(site.collect(Reason::routine), 0U);
  site.now += limits::spare_loose_micros + 1;
  EXPECT_EQ(site.collect(Reason::routine), page.bytes.size());
  site.now += limits::spare_replaced_micros;
  EXPECT_EQ(site.collect(Reason::routine), photo.bytes.size());
  EXPECT_TRUE(site.store().blobs().files().empty());
}

TEST_F(Blobs, GcSparesWhatIsBeingReadOrWritten) {
  BlobStore& blobs = site.store().blobs();
  put("read", video);
  put("packed", photo);
  const StoredBlob reading = site.space().content().open(video.cid.hash).value();
  const StoredBlob writing = blobs.put(page.cid.hash, page.bytes);
  site.erase("read");
  site.erase("packed");
  site.collect(Reason::asked);
  EXPECT_TRUE(blobs.read(reading, 0, video.bytes.size()) == video.bytes);
  site.space().hold({&writing, 1});
  site.collect(Reason::asked);
  EXPECT_TRUE(site.holds(page));
}

TEST_F(Blobs, HoldingALentBlobsOwnFileAgainDoesNotFreeIt) {
  const StoredBlob stored = site.store().blobs().put(video.cid.hash, video.bytes);
  site.point("k", video);
  site.space().hold({&stored, 1});
  ASSERT_TRUE(site.space().lend(video.cid.hash, "/videos/a"));
  site.space().hold({&stored, 1});
  const auto cleanup = site.store().tables().cleanup.get(number_key(stored.location.file));
  EXPECT_NE(cleanup, Bytes(1, static_cast<char>(Cleanup::remove)));
  EXPECT_EQ(site.problems(true), Lines{"rotten " + video.cid.hash.digest.hex()})
      << "there is no such file to lend";
}

TEST_F(Blobs, DroppingASpaceLeavesNoRowAndNoFile) {
  put("small", photo);
  put("large", video);
  const Space& space = site.space();
  const Table rows(site.store().database(), row_prefix(space.number()));
  site.store().drop_space(SpaceId(space.id()));
  site.collect(Reason::routine);
  EXPECT_TRUE(rows.first(1).empty());
  EXPECT_TRUE(site.store().blobs().files().empty());
  site.own();
}

}  // namespace
}  // namespace driftless

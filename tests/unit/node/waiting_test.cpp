// What does not wait for the store lock, and what a reader sees meanwhile.
#include <atomic>
#include <future>
#include <thread>

#include "blobs/open.h"
#include "node/entries/signed_batch.h"
#include "node/local_node.h"
#include "unit/node/fixture.h"

namespace driftless {
namespace {

/// Counts the rows that are read outside snapshots, and so under the store lock.
class WatchedKv final : public Kv {
 public:
  std::optional<Bytes> get(ByteView key) override {
    ++rows_read;
    return rows_.get(key);
  }
  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override {
    rows_.scan(begin, end, direction, [&](ByteView key, ByteView value) {
      ++rows_read;
      return visit(key, value);
    });
  }
  void write(const Batch& batch) override { rows_.write(batch); }
  void erase_range(ByteView begin, ByteView end) override { rows_.erase_range(begin, end); }
  std::unique_ptr<Kv> snapshot() override { return rows_.snapshot(); }
  void sync() override {}

  std::atomic<std::uint64_t> rows_read = 0;

 private:
  MemoryKv rows_;
};

class Waiting : public OneNode {
 protected:
  Waiting() {
    auto rows = std::make_unique<WatchedKv>();
    kv = rows.get();
    node =
        std::make_unique<LocalNode>("", std::move(rows), open_blobs(memory_disk()), on_loopback());
    space = node->create_space("s").id;
  }

  Driver& driver() { return dynamic_cast<LocalNode&>(*node).driver(); }

  void write_keys(Node& on, std::size_t count, const std::string& value) {
    std::vector<Change> changes;
    while (changes.size() < count) {
      changes.push_back({.key = std::to_string(changes.size()), .data = value});
    }
    on.write(space, std::move(changes), {.describe = false});
  }

  WatchedKv* kv;
};

TEST_F(Waiting, ReadsReturnWhileAnotherThreadHoldsTheLock) {
  const std::string bytes = content(2 * mib);
  const EntryInfo entry = node->put(space, "large", bytes);
  node->put(space, "small", "value");
  node->write_notes({{"note", "text"}});
  std::future<void> reads;
  const StoreLock lock(driver());
  reads = std::async(std::launch::async, [&] {
    EXPECT_EQ(node->find_space("s").id, space);
    EXPECT_EQ(node->find_space(space.hex().substr(0, 5)).name, "s");
    EXPECT_EQ(node->spaces().size(), 1U);
    EXPECT_EQ(node->find_author("default").id, entry.author);
    EXPECT_EQ(node->get(space, "small"), "value");
    EXPECT_TRUE(node->get(space, "large") == bytes);
    EXPECT_EQ(node->heads(space, "large").at(0).id, entry.id);
    EXPECT_EQ(keys(*node), (Strings{"large", "small"}));
    EXPECT_EQ(keys(*node, {.missing = true}), Strings());
    EXPECT_EQ(node->read_notes("note", "", 1).size(), 1U);
    EXPECT_EQ(node->export_tree(space, scratch / "out", {}).files, 2U);
    EXPECT_EQ(node->subscribe(space, 0)->next(deadline).at(0).key, "large");
    EXPECT_TRUE(node->subscribe(space, std::nullopt)->next(1ms).empty());
    std::string block;
    node->read_block(space, entry.cid, append_to(block), {});
    EXPECT_TRUE(block == bytes);
  });
  EXPECT_EQ(reads.wait_for(deadline), std::future_status::ready);
}

TEST_F(Waiting, AListingShowsOneMomentThoughItsSpaceIsRewrittenAndDropped) {
  const std::size_t count = 2 * limits::rows_per_lock;
  write_keys(*node, count, "old");
  std::size_t old_values = 0;
  bool first = true;
  node->list(space, {}, [&](const EntryInfo& entry) {
    if (std::exchange(first, false)) {
      write_keys(*node, count, "newer");
      node->drop_space(space);
    }
    old_values += entry.size == 3 ? 1U : 0U;
    return true;
  });
  EXPECT_EQ(old_values, count);
  EXPECT_REFUSED(not_found, "no space", node->find_space("s"));
}

TEST_F(Waiting, LocalReadsSucceedWhileContentIsReplacedAndCollected) {
  const auto write = [&](std::uint64_t round) { node->put(space, "k", content(1000, round)); };
  write(0);
  auto writer = std::async(std::launch::async, [&] {
    for (std::uint64_t round = 1; round <= 200; ++round) {
      write(round);
      node->gc();
    }
  });
  while (writer.wait_for(0s) != std::future_status::ready) {
    ASSERT_EQ(node->get(space, "k", {.local = true}).size(), 1000U);
  }
  writer.get();
}

TEST_F(Waiting, VerifyReadsNoKeyUnderTheLock) {
  write_keys(*node, 1000, content(300));
  const std::uint64_t before = kv->rows_read;
  EXPECT_EQ(node->verify({}, true), Strings());
  EXPECT_LT(kv->rows_read - before, 100U);
}

TEST_F(Waiting, VerifyStillFindsAndRepairsAWrongRow) {
  node->put(space, "k", "v");
  {
    StoreLock lock(driver());
    Table(lock.space(space).tables().wants).put(number_key(1), Hash().encoded());
    lock.store().database().commit();
  }
  EXPECT_NE(node->verify({}, false), Strings());
  EXPECT_NE(node->verify({}, true), Strings());
  EXPECT_EQ(node->verify({}, false), Strings());
}

TEST_F(Waiting, ARevocationLetsOthersHaveTheLockBetweenSeals) {
  const std::size_t count = 40 * limits::seal_entries;
  const auto other = member();
  write_keys(*other, count, "theirs");
  catch_up(*other);
  ASSERT_TRUE(node->wait(space, {.patience = {.timeout = deadline}}).done);
  ASSERT_EQ(node->status(space).keys, count);
  const NodeId revoked = other->info().id;

  auto revocation = std::async(std::launch::async, [&] { node->revoke_member(space, revoked); });
  bool seen_under_way = false;
  while (!seen_under_way && revocation.wait_for(0s) != std::future_status::ready) {
    seen_under_way = StoreLock(driver()).space(space).totals().voiding > 0;
  }
  EXPECT_TRUE(seen_under_way);
  EXPECT_EQ(keys(*node).size(), count);
  revocation.get();
  EXPECT_FALSE(StoreLock(driver()).space(space).has_work());
  EXPECT_EQ(keys(*node).size(), count);
}

TEST_F(Waiting, EntriesThatWereSignedEarlyAreStaleOnlyIfTheirGroundsChange) {
  const AuthorId author = node->put(space, "k", "v").author;
  const std::vector drafts{Draft::inline_value("k", "mine")};
  const auto survives = [&](const std::function<void()>& change) {
    const SignedBatch batch(driver().snapshot().space(space), author, drafts, false);
    change();
    return batch.is_current(driver().snapshot().space(space), drafts);
  };
  EXPECT_TRUE(survives([&] { node->put(space, "another key", "v"); }));
  EXPECT_FALSE(survives([&] { node->put(space, "k", "theirs"); }));
  EXPECT_FALSE(survives([&] { node->invite(space, Access::read); }));
  EXPECT_FALSE(survives([&] { node->remove_scope(space, "tree:"); }));
}

}  // namespace
}  // namespace driftless

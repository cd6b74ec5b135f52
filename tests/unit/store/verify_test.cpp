// Damages a store that has every kind of row, in each way that a bug could.
#include <map>

#include "base/limits.h"
#include "unit/store/site.h"

namespace driftless {
namespace {

using Rows = std::map<Bytes, Bytes>;

class Verify : public testing::Test {
 protected:
  Verify() {
    Site member(2);
    member.join(site.own().invite()).put("conflict", "theirs");
    site.put("conflict", "ours");
    site.learn_from(member);
    site.point("book", linking("book", {page, plain("absent")}));
    site.point("photo", photo);
    site.point("video", video);
    site.supply(
        {linking("book", {page, plain("absent")}), page, photo, photo, video, plain("loose")});
    Site stranger(3);
    site.admit(stranger.join(member.invite()).put("stashed", "v"));
    publish_address(site.space(), {.name = "here"}, true);
  }

  Rows rows_of(const Table& table) {
    const auto rows = table.first(SIZE_MAX);
    return {rows.begin(), rows.end()};
  }
  Table all_rows() { return {site.store().database(), Bytes(1, '\0')}; }

  void set(Table table, const Bytes& key, const std::optional<Bytes>& value) {
    value ? table.put(key, *value) : table.erase(key);
    site.store().database().commit();
    site.space().reload();
  }

  /// Checks that the damage is noticed and repaired, and then undoes both.
  void expect_repaired(const Table& table, const Bytes& key, const std::optional<Bytes>& value) {
    SCOPED_TRACE(to_hex(key) + " = " + (value ? to_hex(value->substr(0, 40)) : "nothing"));
    const Rows intact = rows_of(all_rows());
    const Summary summary = site.summary();
    const std::vector<Hash> wants = site.wants();
    set(table, key, value);

    const Rows damaged = rows_of(all_rows());
    const Lines found = site.problems();
    EXPECT_NE(found, Lines());
    EXPECT_TRUE(rows_of(all_rows()) == damaged) << "only a repair may write";
    EXPECT_NE(site.problems(true), Lines());
    EXPECT_EQ(site.problems(), Lines());
    EXPECT_TRUE(site.summary() == summary);
    EXPECT_EQ(site.wants(), wants);

    site.store().database().kv().erase_range({"\0", 1}, "\1");
    for (const auto& [intact_key, row] : intact) {
      all_rows().put(intact_key, row);
    }
    site.store().database().commit();
    site.space().reload();
  }

  template <class Row, class Change>
  void expect_change_repaired(const Table& table, const Bytes& key, Row row, const Change& change) {
    change(row);
    expect_repaired(table, key, row.encode());
  }

  /// A copy, since the space's own go with each reload.
  SpaceTables tables() { return site.space().tables(); }

  Site site{1};
  const Block photo = plain("photo");
  const Block video = plain("video", mib + 1);
  const Block page = linking("page", {photo});
};

TEST_F(Verify, NoticesAnyDerivedRowThatIsMissingWrongOrStray) {
  ASSERT_EQ(site.problems(), Lines());
  const SpaceTables space = tables();
  const NodeTables& node = site.store().tables();
  int number = 0;
  for (const Table& table :
       {space.key_tree, space.record_tree, space.feed, space.seal_uses, space.referrers,
        space.links, space.wants, space.garbage, node.files, node.packed, node.cleanup}) {
    SCOPED_TRACE(number++);
    const Rows rows = rows_of(table);
    ASSERT_FALSE(rows.empty());
    for (const auto& [key, row] : rows) {
      Bytes wrong = row.empty() ? "x" : row;
      wrong.front() ^= 1;
      expect_repaired(table, key, wrong);
      expect_repaired(table, key, std::nullopt);
    }
    Bytes stray = rows.rbegin()->first;
    stray.back() = static_cast<char>(stray.back() + 9);
    expect_repaired(table, stray, rows.rbegin()->second);
  }
}

TEST_F(Verify, NoticesEachWrongTotal) {
  for (const auto counter :
       {&Totals::missing, &Totals::missing_bytes, &Totals::held_bytes, &Totals::stashed,
        &Totals::stashed_bytes, &Totals::growing, &Totals::shrinking, &Totals::voiding}) {
    expect_change_repaired(tables().totals, "", site.space().totals(),
                           [&](Totals& totals) { ++(totals.*counter); });
  }
  for (const auto counter : {&Totals::seq, &Totals::last_want}) {
    expect_change_repaired(tables().totals, "", site.space().totals(),
                           [&](Totals& totals) { totals.*counter = 1; });
  }
  expect_change_repaired(tables().totals, "", site.space().totals(),
                         [](Totals& totals) { totals.want_floor = totals.last_want; });
  expect_repaired(tables().cascade, '\1' + encode_targets({&page.cid, 1}), "");
  expect_repaired(tables().stash, rows_of(tables().stash).begin()->first, "damaged");
}

TEST_F(Verify, NoticesEachWrongFieldOfAContentRow) {
  using Change = void (*)(ContentRow&);
  for (const Change change : std::initializer_list<Change>{
           [](ContentRow& row) { ++row.counts[0].kept; },
           [](ContentRow& row) { row.counts[2].selected = 0; },
           [](ContentRow& row) { row.counts[2].expanded = false; },
           [](ContentRow& row) { row.counts[2].followed = 0; }, [](ContentRow& row) { ++row.size; },
           [](ContentRow& row) { ++row.held_seq; }, [](ContentRow& row) { row.want = 1; },
           [](ContentRow& row) { row.garbage = {GarbageReason::loose, 1}; },
           [](ContentRow& row) { row.referrer.clear(); }}) {
    expect_change_repaired(tables().content, page.cid.hash.encoded(),
                           site.space().content().find(page.cid.hash), change);
  }
  expect_repaired(tables().content, plain("absent").cid.hash.encoded(), std::nullopt);
  expect_repaired(tables().content, plain("unknown").cid.hash.encoded(),
                  ContentRow{.want = 1}.encode());
}

TEST_F(Verify, NoticesEachWrongFieldOfAnIndexRow) {
  const Position position = position_of("conflict");
  using Change = void (*)(KeyRow&);
  for (const Change change : std::initializer_list<Change>{
           [](KeyRow& row) { row.head_count = 1; },
           [](KeyRow& row) { std::swap(row.slots[0], row.slots[1]); },
           [](KeyRow& row) { row.selected = false; }, [](KeyRow& row) { row.slots[0].seq = 1; },
           [](KeyRow& row) { row.slots[0].ready_seq = 1; },
           [](KeyRow& row) { row.slots[0].resealed = true; }}) {
    expect_change_repaired(tables().index, position, site.space().index().row(position), change);
  }
  const auto [key, row] = *rows_of(tables().index).begin();
  expect_change_repaired(tables().index, key, RecordRow::decode(row),
                         [](RecordRow& record) { ++record.seq; });
  const auto [seal_key, seal] = *rows_of(tables().seals).begin();
  expect_change_repaired(tables().seals, seal_key, SealRow::decode(seal),
                         [](SealRow& listed) { listed.keys.clear(); });
}

TEST_F(Verify, DropsAnEntryThatNoSealProvesSoThatAPeerSendsItAgain) {
  const Position position = position_of("photo");
  const Parcel from_peer = site.entries();
  const Summary summary = site.summary();
  const auto expect_dropped = [&] {
    EXPECT_EQ(site.problems(true).at(0), "an entry for 'photo' must go: no seal proves it");
    EXPECT_EQ(site.problems(), Lines());
    EXPECT_EQ(site.admit(from_peer).entries, 1U);
    EXPECT_TRUE(site.summary() == summary);
  };
  KeyRow row = site.space().index().row(position);
  const Bytes seal_key = Seals::row_key(row.slots[0].entry.writer, row.slots[0].seal);
  ++row.slots[0].entry.timestamp;
  set(tables().index, position, row.encode());
  expect_dropped();

  SealRow seal = SealRow::decode(tables().seals.get(seal_key).value());
  seal.seal.signature = {};
  set(tables().seals, seal_key, seal.encode());
  expect_dropped();

  set(tables().seals, seal_key, std::nullopt);
  expect_dropped();
}

TEST_F(Verify, NoticesAForgedRecord) {
  const auto [key, bytes] = *rows_of(tables().index).begin();
  RecordRow row = RecordRow::decode(bytes);
  row.record.signature = {};
  set(tables().index, key, row.encode());
  EXPECT_NE(site.problems().at(0).find("not rightly signed"), std::string::npos);
}

TEST_F(Verify, RebuildsATreeWhoseNodesAreDamaged) {
  std::vector<Draft> drafts(3 * limits::tree_leaf_entries);
  for (std::size_t i = 0; i < drafts.size(); ++i) {
    drafts[i].key = std::to_string(i);
  }
  site.write(drafts);
  const Table tree = tables().key_tree;
  const auto [key, node] = *rows_of(tree).begin();
  ASSERT_TRUE(key.starts_with('n'));
  expect_repaired(tree, key, std::nullopt);
  expect_repaired(tree, key, node + node);
  expect_repaired(tree, "r", std::nullopt);
}

TEST_F(Verify, RottenBlobsBecomeWantsAgainAndKeepTheirLinks) {
  const Cursor cursor = site.space().feed().end();
  const Location packed = site.space().content().find(page.cid.hash).location.value();
  for (const char* const folder : {"open", "sealed"}) {
    for (const std::string& name : site.disk().list(folder)) {
      const auto file = site.disk().open(folder + ("/" + name));
      file->write(file->size() > mib ? mib : packed.offset, "?");
    }
  }
  EXPECT_EQ(site.problems(true).size(), 2U);
  EXPECT_EQ(site.wants(), hashes({page, video, plain("absent")}));
  EXPECT_EQ(site.problems(), Lines());
  EXPECT_TRUE(site.space().feed().knows(cursor));
  site.supply({page, video});
  EXPECT_EQ(site.wants(), hashes({plain("absent")}));
}

TEST_F(Verify, ARepairMakesEveryCursorVoid) {
  const Cursor cursor = site.space().feed().end();
  site.space().save_peer(filled<NodeId>(5), {.cursor = {1, 1}, .refused = 1});
  set(tables().feed, number_key(1), std::nullopt);
  site.space().take_effects();
  EXPECT_EQ(site.problems(true), Lines{"feed row 1 is missing"});
  EXPECT_FALSE(site.space().feed().knows(cursor));
  EXPECT_FALSE(site.space().peer(filled<NodeId>(5)));
  EXPECT_TRUE(site.space().take_effects().recompare);
}

}  // namespace
}  // namespace driftless

// The rows of format 1, spelled out from docs/store.md. Users' stores have these bytes: to change
// one, raise `store_format` and keep reading the old.
#include <map>

#include "unit/store/site.h"

namespace driftless {
namespace {

const std::string aa(64, 'a');
const std::string bb(64, 'b');
const Hash hash{HashKind::sha256, filled<Digest>(0xbb)};

template <class Row>
void expect_row(const Row& row, const std::string& hex) {
  EXPECT_EQ(to_hex(row.encode()), hex);
  EXPECT_EQ(to_hex(Row::decode(from_hex(hex)).encode()), hex);
}

TEST(GoldenRows, Index) {
  Slot slot{.entry = {.key = "k", .writer = filled<WriterId>(0xaa), .timestamp = 5},
            .leaf = 3,
            .resealed = true,
            .seq = 300,
            .ready_seq = 9};
  slot.seal.fill('\xcc');
  const std::string hex = "010101" + aa + "0405000000" + std::string(32, 'c') + "030100ac0209";
  EXPECT_EQ(to_hex(KeyRow{{slot}, 1, true}.encode()), hex);
  EXPECT_EQ(to_hex(KeyRow::decode(position_of("k"), from_hex(hex), {}).encode()), hex);

  slot.id = filled<EntryId>(0xbb);
  const std::string apart = "010101" + bb + "00" + std::string(32, 'c') + "030100ac0209";
  const auto read_apart = [&](const EntryId&) { return slot.entry; };
  EXPECT_EQ(to_hex(KeyRow{{slot}, 1, true, {slot.id}}.encode()), apart);
  EXPECT_EQ(to_hex(KeyRow::decode(position_of("k"), from_hex(apart), read_apart).encode()), apart);

  slot.entry.cid = Cid::plain(blake3(""));
  EXPECT_EQ(to_hex((KeyRow{{slot, {}}, 2}.encode().substr(0, 3))), "020206");
  expect_row(RecordRow{filled<RecordId>(0xaa), 7, {Revocation{filled<GrantId>(0xbb)}}},
             aa + "0700" + bb + std::string(128, '0'));
}

TEST(GoldenRows, FeedAndSeals) {
  expect_row(FeedRow{.origin = 7, .position = position_of("k")}, "000000000000000007016b");
  expect_row(FeedRow{.kind = FeedRow::Kind::ready, .position = position_of("k")},
             "010000000000000000016b");
  expect_row(FeedRow{.kind = FeedRow::Kind::blob, .hash = hash, .size = 300},
             "020000000000000000" + bb + "01ac02");
  expect_row(SealRow{{filled<WriterId>(0xaa), 1, hash.digest},
                     SealTree(1, {}, {&hash.digest, 1}),
                     {"ab", "ac"}},
             aa + "0000" + std::string(128, '0') + bb + "0000" + bb + "00026162010163");
}

TEST(GoldenRows, ContentTracker) {
  const Referrer head{.as = Codec::dag_pb, .position = position_of("k")};
  expect_row(head, "0100016b");
  expect_row(Referrer{.block = Cid{Codec::dag_cbor, hash}}, "0001" + bb + "0102");
  expect_row(ContentRow{.counts = {{{1, 2}, {}, {3, 4, true, 5}}},
                        .size = 6,
                        .want = 7,
                        .basis = hash,
                        .referrer = head.encode()},
             "010200000000000003040105060700"
             "0001" +
                 bb +
                 "01"
                 "0100016b");
  expect_row(ContentRow{.size = 6,
                        .location = Location{Location::Kind::lent, 4, 5, 6, {"/p"}},
                        .held_seq = 8,
                        .garbage = {{GarbageReason::loose, 9}}},
             std::string(24, '0') +
                 "0600"
                 "0108"
                 "0204050601022f70"
                 "010209"
                 "00");
  EXPECT_EQ(to_hex(garbage_key(hash, {GarbageReason::voided, 9})),
            "010000000000000009" + bb + "01");
  expect_row(FileUse{1, 300}, "01ac02");
}

TEST(GoldenRows, TotalsPeersAndSpaces) {
  expect_row(Totals{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, {key_space()}, "r"},
             "0102030405060708090a0b0c"
             "01"
             "0101"
             "000103"
             "0172");
  expect_row(PeerRow{{1, 2}, 3}, "010203");
  expect_row(SpaceConfig{.id = filled<SpaceId>(0xaa),
                         .name = "n",
                         .owner_key = filled<Seed>(0xbb),
                         .peers = {{{"h:1"}}}},
             aa +
                 "016e"
                 "01" +
                 bb +
                 "00"
                 "03616c6c"
                 "07"
                 "0105747265653a"
                 "0100"
                 "0103683a31");
}

TEST(GoldenRows, Summary) {
  Summary summary{.keys = 2, .conflicts = 3};
  summary.add(EntryId());
  summary.add(EntryId());
  // ChaCha20's stream for a zero key starts 76b8 e0ad, and each little-endian lane is doubled.
  EXPECT_EQ(to_hex(summary.encode().substr(0, 7)), "020203ec70c05b");
  const Bytes sum = summary.encode().substr(3);
  EXPECT_EQ(sum.size(), 2048U);
  EXPECT_EQ(summary.fingerprint(hash.digest), blake3(from_hex(bb + "0000000000000002") + sum));
}

TEST(GoldenRows, TableLetters) {
  MemoryKv kv;
  Database database(kv);
  const SpaceTables space(database, 258);
  const NodeTables node(database);
  const auto expect_prefix = [&](Table table, const Bytes& prefix) {
    table.put("key", prefix);
    EXPECT_EQ(database.get(prefix + "key"), prefix);
  };
  for (const auto& [letter, table] : std::map<char, Table>{{'z', space.totals},
                                                           {'k', space.index},
                                                           {'t', space.key_tree},
                                                           {'T', space.record_tree},
                                                           {'f', space.feed},
                                                           {'e', space.epochs},
                                                           {'s', space.seals},
                                                           {'u', space.seal_uses},
                                                           {'c', space.content},
                                                           {'r', space.referrers},
                                                           {'l', space.links},
                                                           {'w', space.wants},
                                                           {'g', space.garbage},
                                                           {'q', space.cascade},
                                                           {'x', space.stash},
                                                           {'v', space.voiding},
                                                           {'p', space.peers}}) {
    expect_prefix(table, from_hex("00000102") + letter);
  }
  for (const auto& [letter, table] : std::map<char, Table>{{'i', node.self},
                                                           {'a', node.authors},
                                                           {'s', node.spaces},
                                                           {'n', node.notes},
                                                           {'f', node.files},
                                                           {'p', node.packed},
                                                           {'y', node.cleanup}}) {
    expect_prefix(table, from_hex("00000000") + letter);
  }
}

}  // namespace
}  // namespace driftless

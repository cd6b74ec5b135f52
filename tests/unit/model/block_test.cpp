// Hashes, CIDs, links and CAR files, against the fixtures that their own projects publish.
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/limits.h"
#include "model/ipld/car.h"
#include "model/ipld/links.h"
#include "model/text.h"
#include "support/public_data.h"
#include "support/refusal.h"

namespace driftless {
namespace {

using nlohmann::json;

struct Car {
  std::vector<Cid> roots;
  std::vector<CarBlock> blocks;
};

/// Reads it as a pipe might deliver it, a few bytes at a time.
Car read_car(ByteView bytes) {
  CarReader reader([&](char* buffer, std::size_t capacity) {
    const std::size_t size = bytes.copy(buffer, std::min<std::size_t>(capacity, 61));
    bytes.remove_prefix(size);
    return size;
  });
  Car car{reader.roots()};
  while (auto block = reader.next()) {
    car.blocks.push_back(std::move(*block));
  }
  return car;
}

Bytes write_car(const Car& car) {
  Bytes bytes;
  CarWriter writer([&](ByteView part) { bytes += part; }, car.roots);
  for (const CarBlock& block : car.blocks) {
    writer.write(block.cid, block.bytes);
  }
  return bytes;
}

CarBlock raw_block(const Bytes& bytes) { return {Cid::plain(blake3(bytes)), bytes}; }

/// The CIDs that are linked and absent, as the manifest spells them.
std::string missing_from(const Car& car) {
  std::set<Hash> present;
  for (const CarBlock& block : car.blocks) {
    present.insert(block.cid.hash);
  }
  std::string missing;
  for (const CarBlock& block : car.blocks) {
    for (const Cid& target : links_of(block.cid.codec, block.bytes).targets) {
      missing += present.contains(target.hash) ? "" : target.text();
    }
  }
  return missing.empty() ? "-" : missing;
}

TEST_F(PublicData, Blake3Vectors) {
  const json cases = json::parse(read("blake3/test_vectors.json"))["cases"];
  ASSERT_EQ(cases.size(), 35U);
  constexpr Domain keyed("whats the Elvish word for friend");
  for (const json& vector : cases) {
    Bytes input(vector["input_len"].get<std::size_t>(), '\0');
    for (std::size_t i = 0; i < input.size(); ++i) {
      input[i] = static_cast<char>(i % 251);
    }
    const std::size_t cut = input.size() / 3;
    EXPECT_EQ(blake3(input).hex(), vector["hash"].get<std::string>().substr(0, 64));
    EXPECT_EQ(blake3({input.substr(0, cut), input.substr(cut)}), blake3(input));
    EXPECT_EQ(keyed.hash({input}).hex(), vector["keyed_hash"].get<std::string>().substr(0, 64));
  }
}

TEST_F(PublicData, EveryCodecFixtureGivesItsCidAndLinkCount) {
  const auto rows = table("LINKS.tsv");
  ASSERT_EQ(rows.size(), 120U);
  for (const auto& row : rows) {
    SCOPED_TRACE(row[3]);
    const Bytes block = read(row[0]);
    const Cid cid{parse_codec(split(row[0], '.').back()), Hash::of(HashKind::sha256, block)};
    EXPECT_EQ(cid.text(), row[1]);
    EXPECT_EQ(Cid::parse(row[1]), cid);
    EXPECT_NO_THROW(EXPECT_EQ(links_of(cid.codec, block).count, std::stoul(row[2])));
  }
}

TEST_F(PublicData, EveryNegativeFixtureIsRefused) {
  int count = 0;
  for (const std::string file : {"dag-cbor/decode/duplicate-keys", "dag-pb/decode/edges"}) {
    const Codec codec = parse_codec(split(file, '/').front());
    for (const json& bad :
         json::parse(read("codec-fixtures/negative-fixtures/" + file + ".json"))) {
      EXPECT_REFUSED(corrupt, "malformed", links_of(codec, from_hex(bad["hex"].get<std::string>())))
          << bad["name"];
      ++count;
    }
  }
  EXPECT_EQ(count, 10);
}

TEST_F(PublicData, TheSeedBlockGivesItsBlake2bCidAndOneLink) {
  const Bytes block = read("seed/comment.dag-cbor");
  EXPECT_EQ((Cid{Codec::dag_cbor, Hash::of(parse_hash_kind("blake2b-256"), block)}.text()),
            "bafy2bzaceat56kvzqol6ijma66qxdlcslrngsntka4kydrum6xbhhxgrtylrq");
  EXPECT_EQ(
      links_of(Codec::dag_cbor, block).targets,
      std::vector{Cid::parse("bafy2bzacea6pstlmuwwahlz267n6fblujf6yn5gznub3ae32u2kijhbcqnli2")});
}

TEST_F(PublicData, EveryCarIsReadAndWrittenBackTheSame) {
  const auto rows = table("MANIFEST.tsv");
  ASSERT_EQ(rows.size(), 10U);
  for (const auto& row : rows) {
    SCOPED_TRACE(row[0]);
    const Bytes file = read(row[0]);
    const Car car = read_car(file);
    std::vector<std::string> roots;
    roots.reserve(car.roots.size());
    for (const Cid& root : car.roots) {
      roots.push_back(root.text());
    }
    EXPECT_EQ(roots, split(row[1], ','));
    EXPECT_EQ(car.blocks.size(), std::stoul(row[2]));
    EXPECT_EQ(missing_from(car), row[4]);
    const Bytes written = write_car(car);
    EXPECT_TRUE(row[3] == "1" ? written == file : file.find(written) != Bytes::npos);
  }
}

TEST_F(PublicData, ACarCutInsideABlockIsRefused) {
  const Bytes file = read("car/carv1-basic.car");
  std::set<std::size_t> between_blocks;
  const json description = json::parse(read("car/carv1-basic.json"));
  for (const json& block : description["blocks"]) {
    between_blocks.insert(block["offset"].get<std::size_t>());
  }
  for (std::size_t size = 0; size < file.size(); ++size) {
    if (!between_blocks.contains(size)) {
      EXPECT_REFUSED(corrupt, "truncated", read_car(file.substr(0, size))) << size;
    }
  }
}

TEST_F(PublicData, ACarV2CutAnywhereBeforeItsIndexIsRefused) {
  const Bytes file = read("car/carv2-basic.car");
  const Bytes payload = write_car(read_car(file));
  for (std::size_t size = 0; size < file.find(payload) + payload.size(); ++size) {
    EXPECT_REFUSED(corrupt, "truncated", read_car(file.substr(0, size))) << size;
  }
}

TEST(Car, ABlockThatDoesNotMatchItsCidIsRefused) {
  const Cid cid = raw_block("right").cid;
  EXPECT_REFUSED(corrupt, "does not match its CID " + cid.text(),
                 read_car(write_car({{cid}, {{cid, "wrong"}}})));
}

TEST(Car, WhatIsTooLargeIsRefusedBeforeItIsRead) {
  const Bytes terabyte = Encoder().varint(std::uint64_t{1} << 40U).take();
  EXPECT_REFUSED(corrupt, "header is too large", read_car(terabyte));
  EXPECT_REFUSED(corrupt, "too large", read_car(write_car({}) + terabyte));

  const Bytes largest(limits::block_bytes, 'x');
  EXPECT_EQ(read_car(write_car({.blocks = {raw_block(largest)}})).blocks.size(), 1U);
  EXPECT_REFUSED(corrupt, "too large", read_car(write_car({.blocks = {raw_block(largest + "x")}})));
}

TEST(Car, IdentityBlocksAreSkippedAndOtherHashesRefused) {
  const Bytes file = write_car({.blocks = {raw_block("")}});
  EXPECT_EQ(read_car(file + from_hex("06015500016161")).blocks.size(), 1U);
  EXPECT_REFUSED(corrupt, "hash 0x13", read_car(file + from_hex("06015513016161")));
}

TEST(Car, OtherFilesAreRefused) {
  EXPECT_REFUSED(corrupt, "is this a CAR file", read_car("# Notes\n" + Bytes(100, 'n')));
  EXPECT_REFUSED(corrupt, "version 3", read_car("\x0a\xa1gversion\3"));
  EXPECT_REFUSED(corrupt, "outside the file", read_car("\x0a\xa1gversion\2" + Bytes(40, '\0')));
}

TEST(Cids, EachSpellingIsRead) {
  // The empty UnixFS directory.
  const Hash hash = Hash::of(HashKind::sha256, "\x0a\x02\x08\x01");
  const std::string v0 = "QmUNLLsPACCz1vLxQVkXqqLX5R1X345qqfHbsf67hvA3Nn";
  const Cid v1{Codec::dag_pb, hash};
  EXPECT_EQ(Cid::parse(v0), (Cid{Codec::dag_pb, hash, true}));
  EXPECT_EQ(Cid::parse(v0).text(), v0);
  EXPECT_EQ(v1.text(), "bafybeiczsscdsbs7ffqz55asqdf3smv6klcw3gofszvwlyarci47bgf354");
  EXPECT_EQ(Cid::parse("BAFYBEICZSSCDSBS7FFQZ55ASQDF3SMV6KLCW3GOFSZVWLYARCI47BGF354"), v1);
  EXPECT_EQ(Cid::parse("z" + to_base58("\x01\x70\x12\x20" + Bytes(hash.digest.bytes()))), v1);

  EXPECT_REFUSED(invalid, "spelled Qm", Cid::parse("z" + v0));
  EXPECT_REFUSED(invalid, "not a CID", Cid::parse(""));
  EXPECT_REFUSED(invalid, "not a CID", Cid::parse(hash.digest.hex()));
  EXPECT_REFUSED(invalid, "cut short", Cid::parse(v1.text().substr(0, 41)));
  EXPECT_REFUSED(invalid, "not blake3", Cid::parse("bafkqaaa"));
  EXPECT_REFUSED(invalid, "characters long", Cid::parse("z" + std::string(mib, '2')));
}

TEST(Links, DagCborHasOneSpellingForEachValue) {
  for (const auto& [hex, fault] :
       std::vector<std::pair<std::string, std::string>>{{"", "cut short"},
                                                        {"0000", "after its end"},
                                                        {"1817", "shortest"},
                                                        {"1a0000ffff", "shortest"},
                                                        {"9fff", "indefinite"},
                                                        {"9bffffffffffffffff", "cut short"},
                                                        {"f7", "true, false"},
                                                        {"f93c00", "64-bit"},
                                                        {"fb7ff8000000000000", "finite"},
                                                        {"61ff", "UTF-8"},
                                                        {"c100", "tag other"},
                                                        {"d82a00", "byte string"},
                                                        {"d82a4101", "starts with zero"},
                                                        {"d82a46000155000000", "after its end"},
                                                        {"a10000", "not a string"},
                                                        {"a262616100616200", "out of order"}}) {
    const Bytes block = from_hex(hex);
    EXPECT_REFUSED(corrupt, fault, links_of(Codec::dag_cbor, block)) << hex;
  }
}

TEST(Links, DagPbTakesItsDataFirstOrLastAndNothingUnknown) {
  const std::string link = "12060a0401550000";
  EXPECT_EQ(links_of(Codec::dag_pb, from_hex("0a00" + link + link)).count, 2U);
  EXPECT_EQ(links_of(Codec::dag_pb, from_hex(link + link + "0a00")).count, 2U);
  for (const char* const hex :
       {"0a000a00", "1a00", "120a0a040155000018001200", "12080a04015500002000"}) {
    EXPECT_REFUSED(corrupt, "out of order", links_of(Codec::dag_pb, from_hex(hex))) << hex;
  }
}

TEST(Links, OnlySupportedHashesAreTargets) {
  const std::string identity = "d82a450001550000";
  const std::string sha1 = "d82a58190001551114" + std::string(40, '0');
  const std::string plain = "d82a58250001551e20" + std::string(64, '0');
  const Links links = links_of(Codec::dag_cbor, from_hex("84" + plain + identity + sha1 + plain));
  EXPECT_EQ(links.targets, std::vector(2, Cid::plain(Digest())));
  EXPECT_EQ(links.count, 4U);
  EXPECT_EQ(links.unsupported, 1U);
  EXPECT_EQ(links_of(Codec::raw, from_hex(plain)).count, 0U);
}

TEST(Links, SizeAndNestingAreLimited) {
  const auto nested = [](std::size_t depth) { return Bytes(depth, '\x81') + '\0'; };
  EXPECT_EQ(links_of(Codec::dag_cbor, nested(limits::block_nesting)).count, 0U);
  EXPECT_REFUSED(corrupt, "nested", links_of(Codec::dag_cbor, nested(limits::block_nesting + 1)));
  EXPECT_REFUSED(corrupt, "nested", links_of(Codec::dag_cbor, nested(mib)));
  EXPECT_REFUSED(corrupt, "too large", links_of(Codec::dag_cbor, nested(limits::block_bytes)));
}

}  // namespace
}  // namespace driftless

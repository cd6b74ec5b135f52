#include <gtest/gtest.h>

#include <set>

#include "base/codec.h"
#include "base/connection_origin.h"
#include "base/crypto.h"
#include "base/fail.h"
#include "base/log.h"
#include "support/refusal.h"
#include "support/samples.h"

namespace driftless {
namespace {

TEST(Hex, TakesEitherCaseAndNothingElse) {
  EXPECT_EQ(to_hex(from_hex("00fFa5")), "00ffa5");
  EXPECT_REFUSED(invalid, "even number", from_hex("abc"));
  for (const char* const text : {"0g", "+1", "-1", " 1", "0x"}) {
    EXPECT_REFUSED(invalid, "hex digits", from_hex(text)) << text;
  }
  EXPECT_REFUSED(invalid, "64 hex digits", SpaceId::parse("abcd"));
}

TEST(InQuotes, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(in_quotes("é\x1b[2J\n\xff"), R"('é\x1b[2J\x0a\xff')");
}

TEST(Codec, NumbersHaveOneEncoding) {
  const Bytes bytes = Encoder().varint(0).varint(300).varint(UINT64_MAX).fixed64(258).take();
  EXPECT_EQ(to_hex(bytes), "00ac02ffffffffffffffffff010000000000000102");
  Decoder in(bytes, "sample");
  EXPECT_EQ(in.varint(), 0U);
  EXPECT_EQ(in.varint(), 300U);
  EXPECT_EQ(in.varint(), UINT64_MAX);
  EXPECT_EQ(in.fixed64(), 258U);
  EXPECT_TRUE(in.done());

  EXPECT_REFUSED(corrupt, "padded", Decoder(from_hex("8100"), "sample").varint());
  EXPECT_REFUSED(corrupt, "64 bits", Decoder(from_hex("ffffffffffffffffff02"), "sample").varint());
  EXPECT_REFUSED(corrupt, "sample: it is cut short", Decoder("\x80", "sample").varint());
  EXPECT_REFUSED(corrupt, "flag", Decoder("\2", "sample").flag());
}

TEST(Codec, ALengthCannotClaimMoreThanThereIs) {
  EXPECT_EQ(Decoder("\2ab", "sample").count(2), 2U);
  EXPECT_REFUSED(corrupt, "limit is 1", Decoder("\2ab", "sample").count(1));
  EXPECT_REFUSED(corrupt, "cut short", Decoder("\3ab", "sample").count());
  EXPECT_REFUSED(corrupt, "cut short", Decoder("\3ab", "sample").sized());
  EXPECT_REFUSED(corrupt, "after its end", Decoder("a", "sample").finish());
}

TEST(Codec, FrontCodingSharesAllThatItCan) {
  EXPECT_EQ(Encoder().after("mild", "mint").view(), "\2\2nt");
  EXPECT_EQ(Decoder("\2\2nt", "sample").after("mild"), "mint");
  EXPECT_REFUSED(corrupt, "repeats", Decoder("\1\3int", "sample").after("mild"));
  EXPECT_REFUSED(corrupt, "shares more", Decoder("\5\1t", "sample").after("mild"));
}

TEST(Crypto, HashesAndStreamsMatchTheirStandards) {
  EXPECT_EQ(sha256("abc").hex(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(blake2b256("abc").hex(),
            "bddd813c634239723171ef3fee98579b94964e3bb1cb3e427262c8c068d52319");
  Bytes stream(16, '\0');
  expand(Digest(), std::as_writable_bytes(std::span(stream)));
  EXPECT_EQ(to_hex(stream), "76b8e0ada0f13d90405d6ae55386bd28");
  // The worked example in the SipHash paper.
  const auto key = Digest::parse("000102030405060708090a0b0c0d0e0f" + std::string(32, 'f'));
  EXPECT_EQ(short_hash(key, from_hex("000102030405060708090a0b0c0d0e")), 0xa129ca6149be45e5U);
}

TEST(Crypto, DomainsKeepDigestsApart) {
  EXPECT_EQ(Domain("a").hash({"x", "y"}), Domain("a").hash({"xy"}));
  EXPECT_NE(Domain("a").hash({"x"}), Domain("b").hash({"x"}));
  EXPECT_NE(Domain("").hash({"x"}), blake3("x"));
}

TEST(Crypto, ASignatureHoldsForOneKeyAndOneMessage) {
  const KeyPair key = key_pair(1);
  const Signature signature = key.sign("abc");
  EXPECT_TRUE(verify_signature(key.public_key(), "abc", signature));
  EXPECT_FALSE(verify_signature(key.public_key(), "abd", signature));
  EXPECT_FALSE(verify_signature(key_pair(2).public_key(), "abc", signature));
  EXPECT_FALSE(verify_signature(PublicKey(), "abc", Signature()));
}

TEST(Crypto, ABoxOpensOnlyUnchangedAndWithItsKeyAndNonce) {
  const auto key = filled<Digest>(1);
  Bytes locked = lock_box(key, 7, "hi");
  EXPECT_EQ(to_hex(locked), "6be22804a58b2b7a8cdc4766df094683348c");
  EXPECT_EQ(unlock_box(key, 7, locked), "hi");
  EXPECT_FALSE(unlock_box(key, 8, locked));
  EXPECT_FALSE(unlock_box(filled<Digest>(2), 7, locked));
  EXPECT_FALSE(unlock_box(key, 7, "short"));
  locked[0] ^= 1;
  EXPECT_FALSE(unlock_box(key, 7, locked));
}

TEST(Random, RepeatsFromItsSeedAndNeverRepeatsItself) {
  EXPECT_EQ(Random(filled<Seed>(1)).next(), 0x1ecc3686b60ee3b8U);
  Random first(filled<Seed>(1));
  Random second(filled<Seed>(1));
  std::set<Seed> seeds;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(first.next(), second.next());
    seeds.insert(first.seed());
    seeds.insert(second.seed());
  }
  EXPECT_EQ(seeds.size(), 1000U);
  EXPECT_NE(Random::from_system().seed(), Random::from_system().seed());
}

TEST(Random, IsUniformEvenBelowAHugeBound) {
  // Taking a plain remainder would put half of the results in the lowest third.
  constexpr std::uint64_t third = std::uint64_t{1} << 62U;
  Random random(filled<Seed>(1));
  std::array<int, 3> counts{};
  for (int i = 0; i < 3000; ++i) {
    ++counts.at(random.below(3 * third) / third);
  }
  for (const int count : counts) {
    EXPECT_NEAR(count, 1000, 100);
  }
}

TEST(ConnectionOrigin, TakesAnIpv4AddressOrAnIpv6NetworkForOneOrigin) {
  EXPECT_EQ(origin_of("192.0.2.1:1"), origin_of("192.0.2.1:2"));
  EXPECT_NE(origin_of("192.0.2.1:1"), origin_of("192.0.2.2:1"));
  EXPECT_EQ(origin_of("[2001:db8::1]:1"), origin_of("[2001:db8:0:0:a:b:c:d]:2"));
  EXPECT_EQ(origin_of("[fe80::1%eth0]:1"), origin_of("[fe80::2%eth0]:1"));
  EXPECT_NE(origin_of("[2001:db8::1]:1"), origin_of("[2001:db8:0:1::1]:1"));
}

TEST(ConnectionOrigin, PicksTheFirstOfTheLargestCrowd) {
  std::vector<std::string> waiting{"a", "b", "c", "b", "c"};
  EXPECT_EQ(first_of_busiest_origin(waiting, std::identity()), waiting.begin() + 1);
  waiting.resize(3);
  EXPECT_EQ(first_of_busiest_origin(waiting, std::identity()), waiting.begin());
}

std::string logged(log::Format format) {
  testing::internal::CaptureStderr();
  log::configure(log::Level::info, format);
  log::debug("hidden");
  log::warn("a \"{}\"", "b\xff");
  log::configure(log::Level::warn, log::Format::text);
  return testing::internal::GetCapturedStderr();
}

TEST(Log, WritesALineOfTextOrJsonForEachMessageAtItsLevel) {
  const std::size_t time = std::string_view("2000-01-01T00:00:00.000").size();
  EXPECT_EQ(logged(log::Format::text).substr(time), "Z warning: a \"b\xff\"\n");
  EXPECT_EQ(logged(log::Format::json).erase(9, time),
            R"({"time":"Z","level":"warning","message":"a \"b�\""})"
            "\n");
}

}  // namespace
}  // namespace driftless

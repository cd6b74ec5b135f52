// Keys, entries, grants and tickets: what is allowed, and how the rest is refused.
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "model/parcel.h"
#include "model/ticket.h"
#include "support/refusal.h"
#include "support/samples.h"

namespace driftless {
namespace {

using Keys = std::set<std::string>;

Keys neighbours_in(const Ranges& ranges) {
  Keys inside;
  for (const char* const key : {"a", "a/b", "a/b/c", "ab", "a.b", "a/é", "a\1"}) {
    if (ranges.contains(position_of(key))) {
      inside.insert(key);
    }
  }
  return inside;
}

Keys in_scope(std::string_view text) { return neighbours_in({Scope::parse(text).range}); }
Keys in_policy(std::string_view text) { return neighbours_in(Policy::parse(text).ranges); }

TEST(Keys, EachFaultIsNamed) {
  EXPECT_EQ(key_fault(std::string(limits::key_bytes, 'a')), nullptr);
  EXPECT_EQ(key_fault("-\n /.../😀"), nullptr);
  EXPECT_REFUSED(invalid, "empty", check_key(""));
  EXPECT_REFUSED(invalid, "longer", check_key(std::string(limits::key_bytes + 1, 'a')));
  EXPECT_REFUSED(invalid, "NUL", check_key(std::string("a\0b", 3)));
  for (const char* const key : {"\xff", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "a\xc3"}) {
    EXPECT_REFUSED(invalid, "UTF-8", check_key(key));
  }
  for (const char* const key : {"/a", "a/", "a//b"}) {
    EXPECT_REFUSED(invalid, "slash", check_key(key));
  }
  for (const char* const key : {".", "../a", "a/./b", "a/.."}) {
    EXPECT_REFUSED(invalid, "'..'", check_key(key));
  }
}

TEST(Scopes, NeighboursAreKeptApart) {
  EXPECT_EQ(in_scope("key:a"), (Keys{"a"}));
  EXPECT_EQ(in_scope("key:a/b"), (Keys{"a/b"}));
  EXPECT_EQ(in_scope("children:a"), (Keys{"a/b", "a/é"}));
  EXPECT_EQ(in_scope("tree:a"), (Keys{"a/b", "a/b/c", "a/é"}));
  EXPECT_EQ(in_scope("children:"), (Keys{"a", "ab", "a.b", "a\1"}));
  EXPECT_EQ(Scope::parse("tree:").range, key_space());
  EXPECT_EQ(Scope::parse("tree:a/").text, "tree:a");
  EXPECT_REFUSED(invalid, "tree:PATH", Scope::parse("a/b"));
  EXPECT_REFUSED(invalid, "empty", Scope::parse("key:"));
  EXPECT_REFUSED(invalid, "slash", Scope::parse("tree:a//"));
}

TEST(Policies, RulesMatchWholeComponents) {
  EXPECT_EQ(in_policy("only:a/"), (Keys{"a", "a/b", "a/b/c", "a/é"}));
  EXPECT_EQ(in_policy("only:=a/b,ab"), (Keys{"a/b", "ab"}));
  EXPECT_EQ(in_policy("except:=a,a/b"), (Keys{"ab", "a.b", "a/é", "a\1"}));
  EXPECT_EQ(in_policy("none"), Keys());
  EXPECT_EQ(Policy::parse("only:/").ranges, Policy::parse("all").ranges);
  EXPECT_EQ(Policy::parse("except:a/,=b,/").text, "except:a,=b,/");
  EXPECT_REFUSED(invalid, "only:PREFIX", Policy::parse("some"));
  EXPECT_REFUSED(invalid, "empty rule", Policy::parse("only:"));
  EXPECT_REFUSED(invalid, "empty rule", Policy::parse("except:a,"));
}

TEST(Policies, OneTooLongForAnAddressRecordIsRefused) {
  std::string text = "only:a";
  for (std::size_t i = 0; i < limits::ranges / 2; ++i) {
    text += "," + std::to_string(i);
  }
  EXPECT_REFUSED(invalid, "4096 ranges", Policy::parse(text));
}

Entry value(int writer, Timestamp timestamp, std::vector<Seen> seen = {}) {
  return {.key = "k",
          .writer = filled<WriterId>(writer),
          .timestamp = timestamp,
          .cid = Cid::plain(blake3("")),
          .seen = std::move(seen)};
}

Seen saw(int writer, Timestamp timestamp) { return {filled<WriterId>(writer), timestamp}; }

using Indices = std::vector<std::size_t>;

Indices heads(const std::vector<Entry>& entries) {
  std::vector<const Entry*> pointers(entries.size());
  std::transform(entries.begin(), entries.end(), pointers.begin(),
                 [](auto& entry) { return &entry; });
  return heads_of(pointers);
}

TEST(Heads, AreTheEntriesThatNoOtherHasSeen) {
  EXPECT_EQ(heads({value(1, 5), value(2, 6, {saw(1, 5)})}), (Indices{1}));
  EXPECT_EQ(heads({value(1, 5), value(2, 9, {saw(1, 8)})}), (Indices{1}));
  EXPECT_EQ(heads({value(1, 5), value(2, 6, {saw(1, 4)})}), (Indices{1, 0}));
  EXPECT_EQ(heads({value(1, 5), value(2, 6, {saw(3, 5)})}), (Indices{1, 0}));
}

TEST(Heads, AValueBeatsATombstoneThenTheLaterThenTheHigherId) {
  Entry tombstone = value(3, 99);
  tombstone.cid.reset();
  const std::size_t higher = value(1, 7).id() > value(2, 7).id() ? 2 : 3;
  EXPECT_EQ(heads({tombstone, value(4, 1), value(1, 7), value(2, 7)}),
            (Indices{higher, 5 - higher, 1, 0}));
}

Parcel sent(const Entry& entry) {
  return Parcel::decode(Parcel{.sealed = {seal_entries(SpaceId(), {entry}, key_pair(1))}}.encode());
}

TEST(Entries, EmptyContentIsAValue) {
  const Entry entry = sent(value(1, 5)).sealed.at(0).entries.at(0);
  EXPECT_FALSE(entry.is_tombstone());
  EXPECT_TRUE(entry.is_inline());
  EXPECT_EQ(entry.blob(), nullptr);
}

TEST(Entries, SeenCannotTakeAllHeadsFromAKey) {
  EXPECT_REFUSED(corrupt, "not older", sent(value(1, 5, {saw(2, 5)})));
  EXPECT_REFUSED(corrupt, "own writer", sent(value(1, 5, {saw(1, 4)})));
  EXPECT_REFUSED(corrupt, "out of order", sent(value(1, 5, {saw(3, 4), saw(2, 4)})));
  EXPECT_REFUSED(corrupt, "out of order", sent(value(1, 5, {saw(2, 3), saw(2, 4)})));
}

TEST(Entries, LimitsAreCheckedOnArrival) {
  const Cid plain = Cid::plain(Digest());
  const Cid block{Codec::dag_cbor, plain.hash};
  EXPECT_NO_THROW(sent({.key = "k", .cid = plain, .size = limits::blob_bytes}));
  EXPECT_NO_THROW(sent({.key = "k", .cid = block, .size = limits::block_bytes}));
  EXPECT_REFUSED(corrupt, "too large",
                 sent({.key = "k", .cid = plain, .size = limits::blob_bytes + 1}));
  EXPECT_REFUSED(corrupt, "too large",
                 sent({.key = "k", .cid = block, .size = limits::block_bytes + 1}));
  EXPECT_REFUSED(corrupt, "value is too long",
                 sent({.key = "k", .cid = plain, .value = Bytes(257, 'v')}));
  EXPECT_REFUSED(corrupt, "meta", sent({.key = "k", .meta = Bytes(257, 'm')}));
  EXPECT_REFUSED(corrupt, "key is not valid", sent({.key = "../k"}));

  const Bytes small_blob = from_hex("000201551e20" + std::string(64, 'c') + "050000");
  Decoder in(small_blob, "entry");
  EXPECT_REFUSED(corrupt, "not inline", Entry::decode_body("k", WriterId(), in));
}

TEST(Parcels, FrontCodingCannotExpandWithoutLimit) {
  const std::vector<Entry> entries(limits::seal_entries, {.key = Bytes(limits::key_bytes, 'k')});
  const Sealed mebibyte = seal_entries(SpaceId(), entries, key_pair(1));
  EXPECT_REFUSED(corrupt, "keys are too long",
                 Parcel::decode(Parcel{.sealed = std::vector(17, mebibyte)}.encode()));

  Ranges ranges;
  for (int i = 0; i < 200; ++i) {
    ranges.add(key_range(Bytes(4000, 'k') + std::to_string(i)));
  }
  EXPECT_FALSE(within_limits(ranges));
  EXPECT_REFUSED(corrupt, "too long",
                 Parcel::decode(Parcel{{{AddressRecord{.follows = ranges}}}}.encode()));
}

TEST(Entries, MetaThatIsNotAFilesIsIgnored) {
  const FileMeta meta{FileMeta::Kind::symlink, true, -1};
  EXPECT_EQ(decode_meta(encode_meta(meta)), meta);
  EXPECT_FALSE(decode_meta(""));
  EXPECT_FALSE(decode_meta("Fit for use"));
  EXPECT_FALSE(decode_meta(encode_meta(meta) + "x"));
}

TEST(Seals, AProofMustFitExactly) {
  const std::vector<Digest> digests(3);
  const auto tree = [&](const std::vector<SealTree::Leaf>& leaves, std::size_t proof) {
    return SealTree(4, leaves, std::span(digests).first(proof));
  };
  EXPECT_NO_THROW(tree({{1, {}}}, 2));
  EXPECT_REFUSED(corrupt, "proof", tree({{1, {}}}, 1));
  EXPECT_REFUSED(corrupt, "proof", tree({{1, {}}}, 3));
  EXPECT_REFUSED(corrupt, "proof", tree({{4, {}}}, 1));
  EXPECT_REFUSED(corrupt, "proof", tree({{1, {}}, {1, {}}}, 2));
  EXPECT_REFUSED(corrupt, "proof", tree({{2, {}}, {1, {}}}, 2));
  EXPECT_REFUSED(corrupt, "lacks the leaf",
                 tree({{1, {}}}, 2).prove(std::vector<std::uint16_t>{3}));
}

/// Grants from the owner, who has key 1, in which each subject has the next key.
class Chain : public testing::Test {
 protected:
  std::vector<ControlRecord> chain(std::vector<Grant> grants) const {
    std::vector<ControlRecord> records;
    int signer = 1;
    for (Grant& grant : grants) {
      if (!records.empty()) {
        grant.parent = records.back().id(space);
      }
      grant.subject = key_pair(signer + 1).public_key();
      records.push_back(ControlRecord::sign(space, grant, key_pair(signer++)));
    }
    return records;
  }

  Ticket ticket() const {
    return {space,
            "notes",
            filled<Seed>(3),
            chain({node, invite}),
            filled<NodeId>(9),
            {"[::1]:7", "h:8"}};
  }

  const SpaceId space = id_cast<SpaceId>(key_pair(1).public_key());
  const Grant invite{.role = Role::invite, .access = Access::write, .prefix = "a"};
  const Grant node{.role = Role::node, .access = Access::write, .prefix = "a"};
  const Grant author{.role = Role::author, .access = Access::write, .prefix = "a/b"};
};

TEST_F(Chain, PassesOnTheSameOrLess) {
  EXPECT_NO_THROW(check_chain(space, chain({invite, node, invite, node, author})));
  const Grant reader{.prefix = "a"};
  for (const std::vector<Grant>& grants :
       std::vector<std::vector<Grant>>{{invite, reader, author},
                                       {invite, {.prefix = "ab"}},
                                       {invite, {.prefix = ""}},
                                       {author},
                                       {invite, author},
                                       {invite, invite},
                                       {node, node},
                                       {node, author, author}}) {
    EXPECT_REFUSED(denied, "may not", check_chain(space, chain(grants)));
  }
}

TEST_F(Chain, LeadsFromTheOwnerOfThisSpace) {
  std::vector<ControlRecord> records = chain({invite, node, author});
  EXPECT_REFUSED(denied, "not signed", check_chain(filled<SpaceId>(7), records));
  EXPECT_REFUSED(denied, "lead from the owner", check_chain(space, {records[1], records[2]}));
  EXPECT_REFUSED(denied, "lead from the owner",
                 check_chain(space, {ControlRecord::sign(space, Revocation(), key_pair(1))}));
  EXPECT_REFUSED(denied, "1 to 32", check_chain(space, {}));
  EXPECT_REFUSED(denied, "1 to 32", check_chain(space, std::vector(33, records[0])));
  records[2] = ControlRecord::sign(space, records[2].body, key_pair(4));
  EXPECT_REFUSED(denied, "not signed", check_chain(space, records));
}

TEST(Records, LimitsAreCheckedOnArrival) {
  const auto receive = [](const ControlRecord::Body& body) {
    Parcel::decode(Parcel{{{body}}}.encode());
  };
  EXPECT_REFUSED(corrupt, "prefix", receive(Grant{.prefix = "a/"}));
  EXPECT_REFUSED(corrupt, "role", receive(Grant{.role = Role{3}}));
  EXPECT_REFUSED(corrupt, "out of order", receive(Closing{.staying = {{}, {}}}));
  EXPECT_REFUSED(corrupt, "name", receive(AddressRecord{.name = "\x1b[2J"}));
  EXPECT_REFUSED(corrupt, "address", receive(AddressRecord{.addresses = {""}}));
  EXPECT_REFUSED(corrupt, "limit is 16", receive(AddressRecord{.relays = std::vector<NodeId>(17)}));
  EXPECT_REFUSED(corrupt, "outside the keys", receive(AddressRecord{.follows = {control_range()}}));
}

using Tickets = Chain;

TEST_F(Tickets, SurviveMailAndChat) {
  const std::string text = ticket().text();
  for (const std::string_view space_mark :
       {" ", "\r\n", "\t", "\u00a0", "\u200b", "\u00ad", "\ufeff"}) {
    std::string pasted;
    for (std::size_t at = 0; at < text.size(); at += 7) {
      pasted.append(space_mark).append(text, at, 7);
    }
    EXPECT_EQ(Ticket::parse(pasted.append(space_mark)).text(), text);
  }
  std::string upper = text;
  std::transform(text.begin(), text.end(), upper.begin(),
                 [](char letter) { return std::toupper(letter); });
  EXPECT_EQ(Ticket::parse(upper).addresses, ticket().addresses);
}

TEST_F(Tickets, EveryTypoAndEveryCutIsNoticed) {
  const std::string text = ticket().text();
  for (std::size_t at = text.rfind('_') + 1; at < text.size(); ++at) {
    const char other = text[at] == 'a' ? 'b' : 'a';
    for (const std::string& typed :
         {std::string(text).replace(at, 1, 1, other), std::string(text).replace(at, 1, "0"),
          std::string(text).insert(at, "a"), std::string(text).erase(at, 1), text.substr(0, at)}) {
      EXPECT_REFUSED(invalid, "mistyped or cut short", Ticket::parse(typed)) << at;
    }
  }
}

TEST_F(Tickets, MustLeadToTheirKey) {
  Ticket wrong = ticket();
  wrong.invite_key = filled<Seed>(8);
  EXPECT_REFUSED(invalid, "do not lead to its key", Ticket::parse(wrong.text()));
  wrong = ticket();
  wrong.space = filled<SpaceId>(8);
  EXPECT_REFUSED(invalid, "not signed", Ticket::parse(wrong.text()));
}

TEST_F(Tickets, AreToldFromOtherText) {
  using Kind = ExportedKey::Kind;
  const std::string key = ExportedKey{Kind::author, "me", filled<Seed>(4)}.text();
  EXPECT_EQ(ExportedKey::parse(Kind::author, key + "\n").seed, filled<Seed>(4));
  EXPECT_REFUSED(invalid, "an author key, not a ticket", Ticket::parse(key));
  EXPECT_REFUSED(invalid, "not an owner key", ExportedKey::parse(Kind::owner, key));
  EXPECT_REFUSED(invalid, "starts with driftless_ticket_", Ticket::parse(""));
  EXPECT_REFUSED(invalid, "UTF-16",
                 Ticket::parse(std::string("\xff\xfe"
                                           "d\0r\0",
                                           6)));
}

TEST(Names, AreShortPrintableText) {
  EXPECT_NO_THROW(check_name("Zoë's laptop"));
  EXPECT_REFUSED(invalid, "1 to 255", check_name(""));
  EXPECT_REFUSED(invalid, "1 to 255", check_name(std::string(256, 'n')));
  EXPECT_REFUSED(invalid, "control", check_name("a\nb"));
  EXPECT_REFUSED(invalid, "UTF-8", check_name("\xe9"));
}

}  // namespace
}  // namespace driftless

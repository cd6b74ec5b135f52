// Entries, access and the store as a whole.
#include "base/limits.h"
#include "unit/store/site.h"

namespace driftless {
namespace {

class TwoNodes : public testing::Test {
 protected:
  TwoNodes() { member.join(ticket); }
  void TearDown() override {
    EXPECT_EQ(owner.problems(), Lines());
    EXPECT_EQ(member.problems(), Lines());
  }

  void meet() {
    owner.learn_from(member);
    member.learn_from(owner);
  }

  Site owner{1};
  Site member{2};
  Ticket ticket = owner.own().invite();
};

TEST_F(TwoNodes, OfflineWritesConflictUntilANewOneResolvesThem) {
  owner.put("k", "earlier");
  member.now += 100;
  member.put("k", "later");
  meet();
  EXPECT_EQ(owner.heads("k"), (Lines{"later", "earlier"}));
  EXPECT_EQ(member.heads("k"), owner.heads("k"));
  EXPECT_EQ(owner.summary().conflicts, 1U);
  owner.erase("k");
  meet();
  EXPECT_EQ(member.heads("k"), Lines{"deleted"});
  EXPECT_EQ(member.summary().conflicts + member.summary().keys, 0U);
}

TEST_F(TwoNodes, EmptyContentIsAValueAndNoWant) {
  owner.put("k", "");
  meet();
  EXPECT_EQ(member.heads("k"), Lines{""});
  EXPECT_EQ(member.summary().keys, 1U);
  EXPECT_TRUE(member.wants().empty());
}

TEST_F(TwoNodes, WritingAKeyLeavesItsNeighboursAlone) {
  for (const char* const key : {"a", "a/b", "a/b/c", "ab", "a.b", "a/é"}) {
    owner.put(key, key);
  }
  const Range tree = Scope::parse("tree:a").range;
  member.admit(owner.records());
  member.admit(owner.entries(tree));
  owner.erase("a");
  EXPECT_EQ(owner.summary().keys, 5U);
  EXPECT_EQ(owner.summary(tree).keys, 3U);
  EXPECT_EQ(owner.summary(tree).fingerprint(), member.summary().fingerprint());
}

TEST_F(TwoNodes, AnEditBeatsWhatItSawWhateverTheClocks) {
  owner.now *= 2;
  member.now = 0;
  owner.put("k", "from the future");
  meet();
  member.put("k", "from 1970");
  meet();
  EXPECT_EQ(owner.heads("k"), Lines{"from 1970"});
}

TEST_F(TwoNodes, AnEntryTooFarAheadIsLeftOutButALocalWriteNeverIs) {
  member.now = limits::clock_lead + owner.now + 100;
  const Parcel ahead = member.put("k", "ahead");
  meet();
  EXPECT_EQ(owner.heads("k"), Lines());
  owner.now += 200;
  EXPECT_EQ(owner.admit(ahead).entries, 1U);
  owner.now = 0;
  owner.put("k", "mine");
  EXPECT_EQ(owner.heads("k"), Lines{"mine"});
}

TEST_F(TwoNodes, ConditionsNameTheHeadsThatWereRead) {
  const EntryId read = owner.put("k", "read").sealed.at(0).entries.at(0).id();
  member.put("k", "unread");
  meet();
  Draft draft = Draft::inline_value("k", "new");
  draft.if_heads = {{read}};
  EXPECT_REFUSED(condition, "heads of 'k'", owner.write({draft}));
  draft.based_on = std::exchange(draft.if_heads, std::nullopt);
  owner.write({draft});
  EXPECT_EQ(owner.heads("k"), (Lines{"new", "unread"}));
}

TEST_F(TwoNodes, APartOfASealIsServedAndPassedOnWithoutItsSiblings) {
  owner.write({{.key = "a/1"}, {.key = "b/1"}, {.key = "b/2"}, {.key = "c/1"}, {.key = "d/1"}});
  member.admit(owner.records());
  EXPECT_EQ(member.admit(owner.entries(Scope::parse("tree:b").range)).entries, 2U);
  EXPECT_EQ(member.admit(owner.entries(key_range("d/1"))).entries, 1U);
  Site third(3);
  third.join(ticket).learn_from(member);
  EXPECT_EQ(third.summary().entries, 3U);
}

TEST_F(TwoNodes, AParcelWithAForgeryChangesNothing) {
  Parcel parcel = member.put("honest", "v");
  parcel.sealed.push_back(member.put("k", "v").sealed.at(0));
  parcel.sealed.back().entries.at(0).key = "forged";
  parcel.records = member.records().records;
  const Totals before = owner.space().totals();
  EXPECT_REFUSED(denied, "bad signature", owner.admit(parcel));
  EXPECT_EQ(owner.space().totals(), before);
  EXPECT_EQ(owner.heads("honest"), Lines());
  EXPECT_FALSE(owner.space().access_list().rights_of(member.store().node_id()).member);
}

TEST_F(TwoNodes, AGrantLimitsWhatItsHolderWritesHereAndElsewhere) {
  Site reader(3);
  EXPECT_REFUSED(denied, "may only read", reader.join(owner.invite(Access::read)).put("k", "v"));
  Site narrow(4);
  Entry entry =
      narrow.join(owner.invite(Access::write, "a")).put("a/k", "v").sealed.at(0).entries.at(0);
  EXPECT_REFUSED(denied, "under 'a'", narrow.put("ab", "v"));
  EXPECT_REFUSED(denied, "more access", narrow.invite());

  entry.key = "ab";
  const Authors& authors = narrow.store().authors();
  const Sealed outside =
      seal_entries(ticket.space, {entry}, authors.key_of(authors.default_author()));
  EXPECT_REFUSED(denied, "no grant", owner.admit({narrow.records().records, {outside}}));
}

TEST_F(TwoNodes, UnstashAdmitsAllWhenTheLastGrantCommits) {
  const Parcel first = member.put("a/k", "v");
  const std::vector<ControlRecord> chain =
      member.space().access_list().chain(first.sealed.at(0).seal.writer);
  Parcel forged = member.put("b/k", "v");
  forged.sealed.at(0).seal.signature = {};
  owner.admit({.sealed = first.sealed});
  owner.admit(forged);
  owner.admit({{chain.at(2)}});
  owner.reopen();
  EXPECT_EQ(owner.space().totals().stashed, 3U);
  EXPECT_EQ(owner.summary().entries, 0U);

  EXPECT_EQ(owner.admit({{chain.at(1)}}).entries, 1U);
  EXPECT_EQ(owner.space().totals().stashed, 0U);
  for (const char* const scope : {"key:a/k", "children:a", "tree:a"}) {
    const Range range = Scope::parse(scope).range;
    EXPECT_EQ(owner.summary(range).fingerprint(), member.summary(range).fingerprint());
  }
}

TEST_F(TwoNodes, TheStashIsBoundedAndSaysWhenItLosesSomething) {
  Sealed sealed = member.put("k", "v").sealed.at(0);
  sealed.entries.at(0).seen.resize(limits::seen_writers);
  for (std::size_t i = 0; i < limits::seen_writers; ++i) {
    sealed.entries.at(0).seen[i].writer = WriterId::from_bytes(number_key(i) + Bytes(24, 'w'));
  }
  std::uint64_t most = 0;
  while (!owner.admit({.sealed = {sealed}}).overflowed) {
    most = owner.space().totals().stashed_bytes;
    ASSERT_LE(most, limits::stash_bytes);
    ++sealed.entries.at(0).timestamp;
  }
  EXPECT_GT(most, limits::stash_bytes / 2);
}

TEST_F(TwoNodes, RevokingKeepsWhatTheOwnerHadAndVoidsTheRest) {
  Site bystander(3);
  bystander.join(ticket).put("shared", "bystander's");
  member.learn_from(bystander);
  member.put("k", "accepted");
  meet();
  revoke_member(owner.space(), member.store().node_id());
  owner.space().finish_work();
  member.put("k", "too late");
  member.erase("shared");
  bystander.learn_from(member);
  ASSERT_EQ(bystander.heads("k"), Lines{"too late"});

  owner.learn_from(bystander);
  bystander.learn_from(owner);
  EXPECT_EQ(bystander.heads("k"), Lines{"accepted"});
  EXPECT_EQ(bystander.heads("shared"), Lines{"bystander's"});
  EXPECT_EQ(bystander.summary().fingerprint(), owner.summary().fingerprint());
  EXPECT_EQ(bystander.problems(), Lines());

  Site latecomer(4);
  latecomer.join(ticket).put("late", "v");
  owner.learn_from(latecomer);
  EXPECT_EQ(owner.heads("late"), Lines());
}

TEST_F(TwoNodes, ANodeThatJoinedUnknownKeepsItsWritesUntilItIsInvitedAgain) {
  member.put("k", "mine");
  close_invite(owner.space(), ticket.chain.back().id(ticket.space));
  meet();
  EXPECT_EQ(owner.heads("k"), Lines());
  EXPECT_EQ(member.heads("k"), Lines{"mine"});
  EXPECT_EQ(member.problems(), Lines());
  EXPECT_REFUSED(denied, "revoked", member.put("other", "v"));

  member.join(owner.invite()).space().finish_work();
  meet();
  EXPECT_EQ(owner.heads("k"), Lines{"mine"});
  EXPECT_EQ(owner.summary().fingerprint(), member.summary().fingerprint());
}

TEST_F(TwoNodes, NothingIsWrittenThatCouldNotBeReadBack) {
  const Cid block = linking("block", {}).cid;
  EXPECT_REFUSED(invalid, "too large",
                 owner.write({{.key = "k", .cid = block, .size = limits::block_bytes + 1}}));
  publish_address(owner.space(),
                  {.name = "bell\a",
                   .addresses = {"", "h:1", std::string(300, 'h')},
                   .relays = std::vector<NodeId>(20)},
                  true);
  owner.reopen();
  meet();
  const AddressRecord* record = member.space().access_list().address_of(owner.store().node_id());
  ASSERT_NE(record, nullptr);
  EXPECT_EQ(record->addresses, Lines{"h:1"});

  std::string rules = "only:x";
  for (int i = 0; i < 200; ++i) {
    rules += "," + std::string(4000, 'p') + std::to_string(i);
  }
  EXPECT_REFUSED(invalid, "fewer, wider", owner.set_policy(rules));
}

/// A database in memory that can be told to fail, as a disk does.
class FailingKv final : public Kv {
 public:
  std::optional<Bytes> get(ByteView key) override { return working().get(key); }
  void scan(ByteView begin, ByteView end, Direction direction, const RowVisitor& visit) override {
    working().scan(begin, end, direction, visit);
  }
  void write(const Batch& batch) override { working().write(batch); }
  void erase_range(ByteView begin, ByteView end) override { working().erase_range(begin, end); }
  std::unique_ptr<Kv> snapshot() override { return working().snapshot(); }
  void sync() override {}

  /// From then on every call fails.
  std::uint64_t calls_left = UINT64_MAX;

 private:
  Kv& working() {
    if (calls_left == 0) {
      throw Error(ErrorCode::failed, "input/output error");
    }
    --calls_left;
    return rows_;
  }

  MemoryKv rows_;
};

TEST_F(TwoNodes, ADiskThatFailsAtAnyCallAndRecoversLosesNothing) {
  owner.point("a", plain("a"));
  owner.put("b", "v");
  const Parcel parcel{owner.records().records, owner.entries().sealed};
  bool failed = true;
  for (std::uint64_t calls = 0; failed; ++calls) {
    SCOPED_TRACE(calls);
    Site site(3, std::make_unique<FailingKv>());
    auto& kv = dynamic_cast<FailingKv&>(site.store().database().kv());
    site.join(ticket);
    kv.calls_left = calls;
    failed =
        static_cast<bool>(refuses(ErrorCode::failed, "input/output", [&] { site.admit(parcel); }));
    kv.calls_left = UINT64_MAX;
    ASSERT_EQ(site.space().access_list().grants().size(), failed ? 2U : 4U);
    ASSERT_EQ(site.space().totals().missing, failed ? 0U : 1U);
    site.admit(parcel);
    ASSERT_EQ(site.summary().fingerprint(), owner.summary().fingerprint());
    ASSERT_EQ(site.problems(), Lines());
  }
}

TEST(Feed, ACursorPastWhatSurvivedAPowerCutIsVoid) {
  Site site(1, std::make_unique<MemoryKv>(true));
  auto& kv = dynamic_cast<MemoryKv&>(site.store().database().kv());
  site.own().put("durable", "v");
  site.store().sync();
  const Cursor durable = site.space().feed().end();
  site.put("lost", "v");
  const Cursor lost = site.space().feed().end();
  kv.lose_power(kv.unsynced_writes());
  site.reopen();
  site.put("new", "v");
  ASSERT_EQ(site.space().feed().end().seq, lost.seq);
  EXPECT_TRUE(site.space().feed().knows(durable));
  EXPECT_FALSE(site.space().feed().knows(lost));
  EXPECT_EQ(site.problems(), Lines());
}

TEST(Store, RefusesANewerFormat) {
  Site site(1);
  site.store().tables().self.put("format", number_key(store_format + 1));
  site.store().database().commit();
  EXPECT_REFUSED(failed, "has format 3, and this release reads formats up to 2", site.reopen());
}

TEST(Store, IsOpenOnlyOnceAtATimeAndKeepsItsIdentity) {
  const Scratch scratch;
  NodeId node;
  {
    Site first(1, scratch.path());
    node = first.store().node_id();
    EXPECT_REFUSED(busy, "in use", open_rocks(scratch.path()));
    first.own().put("k", "v");
  }
  Site second(2, scratch.path());
  EXPECT_EQ(second.store().node_id(), node);
  EXPECT_EQ(second.heads("k"), Lines{"v"});
}

}  // namespace
}  // namespace driftless

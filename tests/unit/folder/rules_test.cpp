// The parts of a folder that do no I/O: decisions, names and what is checked out.
#include <gtest/gtest.h>

#include "folder/fs/names.h"
#include "folder/plan/checkout.h"
#include "folder/plan/decision.h"
#include "folder/plan/delete_guard.h"
#include "model/ipld/cid.h"
#include "model/key.h"
#include "support/refusal.h"

namespace driftless::folder {
namespace {

Version file(std::string_view text, std::int64_t mtime_ns = 0) {
  return {.content = {Kind::file, blake3(text), text.size()}, .mtime_ns = mtime_ns};
}

Head head(std::optional<Version> version) { return {.version = version, .held = true}; }

const Version base = file("base");
const Version mine = file("mine");
const Version theirs = file("theirs");
const Head tombstone = head(std::nullopt);

TEST(Decision, AChangeOnOneSideGoesToTheOther) {
  EXPECT_EQ(decide({.local = mine, .synced = base, .heads = {head(base)}}), Action::send);
  EXPECT_EQ(decide({.synced = base, .heads = {head(base)}}), Action::send_delete);
  EXPECT_EQ(decide({.local = base, .synced = base, .heads = {head(theirs)}}), Action::receive);
  EXPECT_EQ(decide({.local = base, .synced = base, .heads = {tombstone}}), Action::remove);
}

TEST(Decision, AnEditBeatsADeleteOnEitherSide) {
  EXPECT_EQ(decide({.local = mine, .synced = base, .heads = {tombstone}}), Action::send);
  EXPECT_EQ(decide({.synced = base, .heads = {head(theirs)}}), Action::receive);
}

TEST(Decision, AnEditSupersedesOnlyWhatItsAuthorSaw) {
  const Facts facts{.local = mine, .synced = base};
  EXPECT_TRUE(facts.supersedes(head(base)));
  EXPECT_FALSE(facts.supersedes(head(theirs)));
  EXPECT_TRUE(facts.supersedes({.version = theirs, .copied = true}));
}

TEST(Decision, TouchingAFileDoesNotFightAPeersEdit) {
  const Version touched = file("base", 5);
  EXPECT_EQ(decide({.local = touched, .synced = base, .heads = {head(base)}}), Action::send);
  EXPECT_EQ(decide({.local = touched, .synced = base, .heads = {head(theirs)}}), Action::receive);
}

TEST(Decision, AVoidedEntryIsNeitherADeleteNorSentAgain) {
  EXPECT_EQ(decide({.local = base, .synced = base}), Action::adopt);
}

TEST(Decision, OfTwoFilesThatNeverMetTheNewerKeepsTheName) {
  EXPECT_EQ(decide({.local = file("mine", 1), .heads = {head(file("theirs", 2))}}),
            Action::step_aside);
  EXPECT_EQ(decide({.local = file("mine", 3), .heads = {head(file("theirs", 2))}}), Action::send);
}

TEST(Decision, ADirectoryBeatsAFile) {
  EXPECT_EQ((Facts{.heads = {head(theirs), head(Version{})}}.target()), Version{});
  EXPECT_EQ((Facts{.heads = {tombstone}, .has_children = true}.target()), Version{});
}

std::vector<Facts> every_situation() {
  const std::vector<std::optional<Version>> versions{std::nullopt,    Version{}, base,
                                                     file("base", 9), mine,      file("theirs", 9)};
  std::vector<std::vector<Head>> head_lists{{}};
  for (const auto& winner : versions) {
    head_lists.push_back({head(winner)});
    for (const auto& loser : versions) {
      head_lists.push_back({head(winner ? winner : loser), head(loser)});
    }
  }
  std::vector<Facts> all;
  for (const Mode mode : {Mode::two_way, Mode::send_only, Mode::receive_only}) {
    for (const auto& heads : head_lists) {
      for (std::size_t i = 0; i < 4 * versions.size() * versions.size(); ++i) {
        all.push_back({mode, i % 2 == 0, versions[i / 4 % versions.size()],
                       versions[i / 4 / versions.size()], heads, i % 4 >= 2});
      }
    }
  }
  return all;
}

TEST(Decision, NoSituationLosesAnEditOrBreaksAMode) {
  for (const Facts& facts : every_situation()) {
    const Action action = decide(facts);
    const bool sends = action == Action::send || action == Action::send_delete;
    const bool displaces = action == Action::receive || action == Action::remove;
    const bool edited =
        facts.local && (!facts.synced || facts.local->content != facts.synced->content);
    ASSERT_FALSE(displaces && edited);
    ASSERT_FALSE(sends && facts.mode == Mode::receive_only);
    ASSERT_FALSE((displaces || action == Action::retouch || action == Action::step_aside) &&
                 !facts.receives());
    ASSERT_FALSE(action == Action::send_delete &&
                 (facts.local || !facts.synced || !facts.checked_out));
    ASSERT_FALSE(action == Action::remove && facts.heads.empty());
  }
}

TEST(ConflictKey, KeepsTheExtensionAndLeadsBack) {
  const Version loser = file("x", 1'706'723'100'000'000'000);
  const std::string tag = ".conflict-20240131-174500-" + loser.content.hash.hex().substr(0, 8);
  EXPECT_EQ(conflict_key("a.b/plan.tar.gz", loser), "a.b/plan.tar" + tag + ".gz");
  EXPECT_EQ(conflict_key("a.b/.profile", loser), "a.b/.profile" + tag);
  for (const char* key : {"a.b/plan.tar.gz", ".profile", "x", "x."}) {
    EXPECT_EQ(conflict_origin(conflict_key(key, loser)).value().key, key);
  }
  EXPECT_FALSE(conflict_origin("no.conflict-here"));
}

TEST(ConflictKey, OfALongNameIsStillAName) {
  std::string name;
  while (name.size() < 252) {
    name += "\U0001F600";
  }
  for (const char* extension : {"", ".a", ".ab"}) {
    EXPECT_EQ(name_fault(conflict_key(name + extension, base)), "");
  }
}

TEST(FileContent, SpellsItsCidAsTheNodeDoes) {
  for (const Version& version : {base, mine, theirs, file("")}) {
    EXPECT_EQ(version.content.cid(), Cid::plain(version.content.hash).text());
  }
}

TEST(Checkout, SelectsWhatTheNodeDoes) {
  for (const char* policy : {"all", "none", "only:a", "only:a/,=b", "except:a/b", "except:=a"}) {
    for (const char* scope : {"tree:", "tree:a", "children:", "children:a", "key:a/b"}) {
      const Checkout checkout(policy, {scope});
      for (const char* key : {"a", "a/b", "a/b/c", "ab", "a.b", "b", "b/c"}) {
        const Position position = position_of(key);
        EXPECT_EQ(checkout.selects(key), Policy::parse(policy).ranges.contains(position) &&
                                             Ranges{Scope::parse(scope).range}.contains(position))
            << policy << " " << scope << " " << key;
      }
    }
  }
  EXPECT_REFUSED(invalid, "not a policy", Checkout("some", {}));
}

TEST(DeleteGuard, CountsDeletesThatComeAPartAtATime) {
  using namespace std::chrono_literals;
  const Instant now(1h);
  DeleteGuard guard;
  EXPECT_FALSE(guard.is_mass_delete(49, 49, now));
  EXPECT_FALSE(guard.is_mass_delete(100, 200, now));
  EXPECT_TRUE(guard.is_mass_delete(101, 200, now));
  guard.count_sent(100, now);
  EXPECT_TRUE(guard.is_mass_delete(1, 100, now + 10s));
  EXPECT_FALSE(guard.is_mass_delete(1, 100, now + 2min));
}

}  // namespace
}  // namespace driftless::folder

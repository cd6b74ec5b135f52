// The C ABI, through the shared library, on nodes in memory.
#include <gtest/gtest.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "driftless/driftless.h"
#include "driftless/node.h"

namespace {

// Built programs depend on these places. New fields go after them.
static_assert(sizeof(void*) != 8 || (offsetof(driftless_options, no_discovery) == 57 &&
                                     offsetof(driftless_change, remove) == 40 &&
                                     offsetof(driftless_entry, conflict) == 58 &&
                                     offsetof(driftless_query, reverse) == 60 &&
                                     offsetof(driftless_read_options, local) == 40 &&
                                     offsetof(driftless_event, deleted) == 65 &&
                                     offsetof(driftless_status, fingerprint) == 64));
static_assert(DRIFTLESS_INVALID == static_cast<int>(driftless::ErrorCode::invalid) &&
              DRIFTLESS_CANCELLED == static_cast<int>(driftless::ErrorCode::cancelled));

using Handle = std::unique_ptr<driftless_node, void (*)(driftless_node*)>;
using Names = std::vector<std::string>;

constexpr std::uint64_t deadline_ms = 120'000;

void ok(driftless_result result) { EXPECT_EQ(result, DRIFTLESS_OK) << driftless_last_error(); }

/// Calls a function whose last parameter hands over a string.
template <class Function, class... Args>
std::string text_from(Function function, Args... args) {
  char* out = nullptr;
  ok(function(args..., &out));
  const std::unique_ptr<char, void (*)(void*)> owned(out, driftless_free);
  return out == nullptr ? "" : out;
}

Handle open_node() {
  const driftless_options options{
      .struct_size = sizeof options, .listen = "127.0.0.1:0", .no_discovery = true};
  driftless_node* node = nullptr;
  ok(driftless_open(nullptr, &options, &node));
  return {node, driftless_close};
}

std::string get(driftless_node* node, const char* key,
                const driftless_read_options* how = nullptr) {
  char* out = nullptr;
  std::size_t size = 0;
  ok(driftless_get(node, "s", key, how, &out, &size));
  const std::unique_ptr<char, void (*)(void*)> owned(out, driftless_free);
  return {out, size};
}

Names listed(driftless_node* node, const char* driftless_entry::* field,
             driftless_query query = {}) {
  query.struct_size = sizeof query;
  auto found = std::pair(field, Names());
  const auto collect = [](void* context, const driftless_entry* entry) {
    auto& [which, names] = *static_cast<decltype(found)*>(context);
    names.emplace_back(entry->*which);
    return true;
  };
  ok(driftless_list(node, "s", &query, collect, &found));
  return found.second;
}

Names names_from(decltype(driftless_list_spaces) list, driftless_node* node) {
  Names names;
  const auto collect = [](void* context, const char*, const char* name) {
    static_cast<Names*>(context)->emplace_back(name);
    return true;
  };
  ok(list(node, collect, &names));
  return names;
}

struct CAbi : testing::Test {
  CAbi() { ok(driftless_create_space(node, "s", nullptr)); }

  Handle handle = open_node();
  driftless_node* node = handle.get();
};

TEST_F(CAbi, KeepsBytesAndListsKeys) {
  ok(driftless_put(node, "s", "a/1", "x\0y", 3));
  ok(driftless_put(node, "s", "a/2", nullptr, 0));
  ok(driftless_put(node, "s", "b", "v", 1));
  EXPECT_EQ(get(node, "a/1"), std::string("x\0y", 3));
  EXPECT_EQ(get(node, "a/2"), "");
  EXPECT_EQ(listed(node, &driftless_entry::key, {.prefix = "a", .reverse = true}),
            (Names{"a/2", "a/1"}));
  ok(driftless_remove(node, "s", "a", true));
  ok(driftless_remove(node, "s", "b", false));
  EXPECT_EQ(listed(node, &driftless_entry::key), Names{});
}

TEST_F(CAbi, ReportsFailuresAsCodesWithMessages) {
  char* out = nullptr;
  EXPECT_EQ(driftless_get(node, "s", "absent", nullptr, &out, nullptr), DRIFTLESS_NOT_FOUND);
  EXPECT_NE(std::string(driftless_last_error()).find("absent"), std::string::npos);
  EXPECT_EQ(out, nullptr);
  EXPECT_EQ(driftless_put(nullptr, "s", "k", "", 0), DRIFTLESS_INVALID);
  EXPECT_EQ(driftless_put(node, "s", nullptr, "", 0), DRIFTLESS_INVALID);
  EXPECT_EQ(driftless_put(node, "s", "k", nullptr, 1), DRIFTLESS_INVALID);
  EXPECT_EQ(driftless_list(node, "s", nullptr, nullptr, nullptr), DRIFTLESS_INVALID);
  EXPECT_EQ(driftless_wait(node, "s", "absent", 1), DRIFTLESS_INCOMPLETE);
}

TEST_F(CAbi, AcceptsStructsFromOlderAndNewerHeaders) {
  ok(driftless_put(node, "s", "k", "abcd", 4));
  const driftless_read_options older{
      .struct_size = offsetof(driftless_read_options, length), .offset = 1, .length = 1};
  EXPECT_EQ(get(node, "k", &older), "bcd");

  struct Newer {
    driftless_change change;
    std::uint64_t added;
  };
  std::array<Newer, 2> newer{{{.change = {.struct_size = sizeof(Newer), .key = "x"}},
                              {.change = {.struct_size = sizeof(Newer), .key = "y"}}}};
  ok(driftless_write(node, "s", nullptr, &newer[0].change, 2));
  EXPECT_EQ(listed(node, &driftless_entry::key), (Names{"k", "x", "y"}));
  newer[1].added = 1;
  EXPECT_EQ(driftless_write(node, "s", nullptr, &newer[0].change, 2), DRIFTLESS_INVALID);

  driftless_status status{.conflicts = 99};
  EXPECT_EQ(driftless_get_status(node, "s", &status), DRIFTLESS_INVALID);
  status.struct_size = offsetof(driftless_status, conflicts);
  ok(driftless_get_status(node, "s", &status));
  EXPECT_EQ(status.keys, 3U);
  EXPECT_EQ(status.conflicts, 99U);
}

TEST_F(CAbi, WritesOnlyIfTheHeadsAreAsRead) {
  driftless_change change{.struct_size = sizeof change, .key = "k", .if_heads = ""};
  ok(driftless_write(node, "s", nullptr, &change, 1));
  EXPECT_EQ(driftless_write(node, "s", nullptr, &change, 1), DRIFTLESS_CONDITION);
  const std::string head = listed(node, &driftless_entry::id).at(0);
  change.if_heads = head.c_str();
  ok(driftless_write(node, "s", nullptr, &change, 1));
}

TEST_F(CAbi, StreamsBothWaysAndCallbacksCancel) {
  std::string rest(300'000, 'x');
  const auto source = [](void* context, char* buffer, std::size_t capacity) {
    auto& text = *static_cast<std::string*>(context);
    const std::size_t size = text.copy(buffer, capacity);
    text.erase(0, size);
    return static_cast<std::ptrdiff_t>(size);
  };
  ok(driftless_put_stream(node, "s", "k", source, &rest));
  const auto refuse = [](void*, char*, std::size_t) { return std::ptrdiff_t{-1}; };
  EXPECT_EQ(driftless_put_stream(node, "s", "k", refuse, nullptr), DRIFTLESS_CANCELLED);

  const auto sink = [](void* context, const char* bytes, std::size_t size) {
    return static_cast<std::string*>(context)->append(bytes, size).size() <= 300'000;
  };
  ok(driftless_read(node, "s", "k", nullptr, sink, &rest));
  EXPECT_EQ(rest, std::string(300'000, 'x'));
  EXPECT_EQ(driftless_read(node, "s", "k", nullptr, sink, &rest), DRIFTLESS_CANCELLED);
}

TEST_F(CAbi, InterruptEndsAWaitAndNoLaterCall) {
  auto waiting = std::async(std::launch::async, driftless_wait, node, "s", "never", 0);
  while (waiting.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    driftless_interrupt(node);
  }
  EXPECT_EQ(waiting.get(), DRIFTLESS_CANCELLED);
  ok(driftless_put(node, "s", "k", "v", 1));
}

TEST_F(CAbi, MovesAnAuthor) {
  const std::string id = text_from(driftless_create_author, node, "bot");
  const std::string secret = text_from(driftless_export_author, node, "bot");
  ok(driftless_remove_author(node, "bot"));
  EXPECT_EQ(names_from(driftless_list_authors, node).size(), 1U);
  EXPECT_EQ(text_from(driftless_import_author, node, secret.c_str()), id);
  ok(driftless_set_default_author(node, "bot"));
  ok(driftless_put(node, "s", "k", "v", 1));
  EXPECT_EQ(listed(node, &driftless_entry::author), Names{id});
}

TEST_F(CAbi, ReplicatesToAReader) {
  const std::string value(1000, 'v');
  ok(driftless_put(node, "s", "d/k", value.data(), value.size()));
  const std::string ticket = text_from(driftless_invite, node, "s", false, nullptr);
  const Handle reader = open_node();
  EXPECT_EQ(text_from(driftless_join, reader.get(), ticket.c_str(), "s", "none", "tree:d"),
            text_from(driftless_find_space, node, "s"));
  ok(driftless_wait(reader.get(), "s", nullptr, deadline_ms));
  EXPECT_EQ(driftless_put(reader.get(), "s", "d/k", "", 0), DRIFTLESS_DENIED);

  driftless_subscription* feed = nullptr;
  ok(driftless_subscribe(reader.get(), "s", DRIFTLESS_FROM_NOW, &feed));
  ok(driftless_set_policy(reader.get(), "s", "all"));
  const driftless_event* event = nullptr;
  do {
    ok(driftless_next_event(feed, deadline_ms, &event));
    ASSERT_NE(event, nullptr);
  } while (event->seq == 0);
  EXPECT_STREQ(event->type, "content-ready");
  EXPECT_STREQ(event->key, "d/k");
  const driftless_key_state* state = driftless_event_state(feed);
  ASSERT_NE(state, nullptr);
  EXPECT_TRUE(state->live && state->held && !state->conflict);
  EXPECT_STREQ(state->winner, state->entry);
  EXPECT_STREQ(state->hash, event->hash);
  driftless_subscription* lost = nullptr;
  EXPECT_EQ(driftless_subscribe(reader.get(), "s", event->seq + 1000, &lost), DRIFTLESS_CONDITION);
  driftless_unsubscribe(feed);
  EXPECT_EQ(get(reader.get(), "d/k"), value);
  EXPECT_EQ(text_from(driftless_get_policy, reader.get(), "s"), "all");

  const std::string address = text_from(driftless_node_address, node);
  ok(driftless_sync(reader.get(), "s", address.c_str(), deadline_ms));
  ok(driftless_revoke_member(node, "s", text_from(driftless_node_id, reader.get()).c_str()));
  ok(driftless_drop_space(reader.get(), "s"));
  EXPECT_EQ(names_from(driftless_list_spaces, reader.get()), Names{});
}

TEST(SharedLibrary, RenewsTheIdentityOfAClosedNode) {
  std::string directory = testing::TempDir() + "driftless-XXXXXX";
  ASSERT_NE(::mkdtemp(directory.data()), nullptr);
  const driftless_options options{.struct_size = sizeof options, .offline = true};
  driftless_node* node = nullptr;
  ok(driftless_open(directory.c_str(), &options, &node));
  ok(driftless_create_space(node, "s", nullptr));
  const std::string old = text_from(driftless_node_id, node);
  EXPECT_EQ(driftless_renew_identity(directory.c_str(), nullptr), DRIFTLESS_BUSY);
  driftless_close(node);

  const std::string renewed = text_from(driftless_renew_identity, directory.c_str());
  ok(driftless_open(directory.c_str(), &options, &node));
  EXPECT_NE(renewed, old);
  EXPECT_EQ(text_from(driftless_node_id, node), renewed);
  ok(driftless_put(node, "s", "k", "v", 1));
  bool shared = true;
  char* stopped = nullptr;
  ok(driftless_get_health(node, "s", &stopped, &shared));
  EXPECT_STREQ(stopped, "");
  EXPECT_FALSE(shared);
  driftless_free(stopped);
  driftless_close(node);
  std::filesystem::remove_all(directory);
}

TEST(SharedLibrary, ThrowsErrorsThatItsCallerCanCatch) {
  EXPECT_THROW(driftless::Node::in_memory()->find_space("absent"), driftless::Error);
}

}  // namespace

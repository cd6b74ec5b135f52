#include "folder/plan/record_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace driftless::folder {
namespace {

constexpr RecordTable::Sizes tiny{.page_records = 4, .cached_pages = 2};

Digest content_number(std::uint64_t number) { return blake3(std::to_string(number)); }

SyncRecord file_record(std::uint64_t inode, std::uint64_t content, bool dormant = false) {
  return {.synced = Version{.content = {Kind::file, content_number(content), 1}},
          .stat = {.type = FileStat::Type::file, .inode = inode},
          .dormant = dormant};
}

class PagedRecords : public testing::Test {
 protected:
  void reopen() {
    table.emplace(NoteTable(*node, SpaceId(), NoteTable::Kind::records), tiny,
                  [](const std::string&, const SyncRecord&) {});
  }
  std::vector<std::string> model_keys(const RecordTable::Filter& matches) const {
    std::vector<std::string> keys;
    for (const auto& [key, record] : model) {
      if (record.is_file() && matches(record)) {
        keys.push_back(key);
      }
    }
    return keys;
  }
  static std::vector<std::string> sorted(std::vector<std::string> keys) {
    std::ranges::sort(keys);
    return keys;
  }

  std::unique_ptr<Node> node = Node::in_memory({.online = false});
  std::optional<RecordTable> table;
  std::map<std::string, SyncRecord> model;
};

TEST_F(PagedRecords, AgreeWithAMapThroughChangesSheddingAndReopening) {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): the test must repeat.
  const auto any_key = [&] { return "k" + std::to_string(random() % 80); };
  reopen();
  for (int step = 0; step < 6000; ++step) {
    const std::string key = any_key();
    // Pages fill and empty in turn.
    if (random() % 10 < (step / 500 % 2 == 0 ? 2U : 9U)) {
      model.erase(key);
      table->put(key, nullptr);
    } else {
      model[key] = random() % 5 == 0 ? SyncRecord{.synced = Version{}}
                                     : file_record(random() % 30, random() % 30, random() % 2 == 0);
      table->put(key, &model[key]);
    }
    if (random() % 3 == 0) {
      table->save();
      random() % 50 == 0 ? reopen() : void();
    }
    table->shed();

    const std::string asked = any_key();
    const SyncRecord* found = table->find(asked);
    ASSERT_EQ(found != nullptr, model.contains(asked)) << step;
    ASSERT_TRUE(found == nullptr || *found == model.at(asked)) << step;
    const auto next = model.lower_bound(asked);
    ASSERT_EQ(table->key_from(asked).value_or(""), next == model.end() ? "" : next->first) << step;
    const std::uint64_t number = random() % 30;
    ASSERT_EQ(sorted(table->with_inode(number, SIZE_MAX)),
              model_keys([&](const SyncRecord& record) { return record.stat.inode == number; }));
    const Digest hash = content_number(number);
    ASSERT_EQ(sorted(table->with_content(hash, false, SIZE_MAX)),
              model_keys([&](const SyncRecord& record) {
                return record.synced->content.hash == hash && !record.dormant;
              }));
  }
}

TEST_F(PagedRecords, ASearchThatFindsNothingReadsNoPage) {
  reopen();
  for (std::uint64_t number = 0; number < 1000; ++number) {
    const SyncRecord record = file_record(number, number);
    table->put(std::to_string(number), &record);
  }
  table->save();
  table->shed();
  EXPECT_EQ(table->pages_in_memory(), tiny.cached_pages);

  for (std::uint64_t number = 1000; number < 2000; ++number) {
    EXPECT_TRUE(table->with_inode(number, 1).empty());
    EXPECT_TRUE(table->with_content(content_number(number), false, 1).empty());
  }
  EXPECT_EQ(table->pages_in_memory(), tiny.cached_pages);
}

}  // namespace
}  // namespace driftless::folder

#include "store/kv/read_ahead.h"

#include <gtest/gtest.h>

#include "base/crypto.h"
#include "support/samples.h"

namespace driftless {
namespace {

/// A table with a row for each even number.
class ReadingAhead : public testing::Test {
 protected:
  static constexpr std::uint64_t end = 20'000;

  ReadingAhead() {
    for (std::uint64_t number = 0; number < end; number += 2) {
      table.put(number_key(number), "first");
    }
    database.commit();
  }

  std::uint64_t rows_read_for_every(std::uint64_t step) {
    const std::uint64_t before = database.rows_read();
    for (std::uint64_t number = 0; number < end; number += step) {
      EXPECT_EQ(rows.get(number_key(number)).has_value(), number % 2 == 0);
    }
    return database.rows_read() - before;
  }

  MemoryKv kv;
  Database database{kv};
  Table table{database, "t"};
  ReadAhead rows{table};
};

TEST_F(ReadingAhead, ARunOfLookupsReadsEachRowOnceAndNothingForAnAbsentOne) {
  EXPECT_LT(rows_read_for_every(1), end / 2 + 16);
}

TEST_F(ReadingAhead, ScatteredLookupsWasteLittle) {
  EXPECT_LT(rows_read_for_every(100), end / 100 * 3 / 2);
}

TEST_F(ReadingAhead, AnswersAsTheTableDoesAmidWrites) {
  Random random(filled<Seed>(1));
  std::uint64_t number = 0;
  for (int step = 0; step < 30'000; ++step) {
    number = random.below(300) == 0 ? random.below(end) : number + random.below(3);
    ASSERT_EQ(rows.get(number_key(number)), table.get(number_key(number)));
    if (random.below(40) == 0) {
      const Bytes key = number_key(number + random.below(10));
      rows.forget(key);
      random.below(2) == 0 ? table.erase(key) : table.put(key, std::to_string(step));
    }
  }
}

}  // namespace
}  // namespace driftless

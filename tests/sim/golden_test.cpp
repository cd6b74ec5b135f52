// The packed fields of protocol version 1, spelled out from docs/protocol.md. Released nodes send
// these bytes: to change one, add a version and keep speaking this.
#include <gtest/gtest.h>

#include "store/index/summary.h"
#include "support/samples.h"
#include "sync/session/hello.h"
#include "sync/session/packed.h"

namespace driftless {
namespace {

TEST(GoldenWire, Knock) {
  wire::Hello hello;
  hello.set_cursor_seq(5);
  const wire::Knock knock = make_knock(filled<SpaceId>(1), {.binding = filled<Digest>(2)}, hello);
  EXPECT_EQ(to_hex(knock.tag()), "fe6a07ad0663fc4c");
  EXPECT_EQ(to_hex(knock.locked_hello()), "d9e0ee9eae4c36e8130d5cf34fe7a5064fb8");
}

TEST(GoldenWire, RangesAndHoldings) {
  const Ranges ranges{Range{"\1a", "\1ab"}};
  EXPECT_EQ(to_hex(pack_ranges(ranges)),
            "01"
            "00020161"
            "020162");
  Bytes held;
  pack_holding(held, {HashKind::sha256, filled<Digest>(0xbb)}, 300);
  EXPECT_EQ(to_hex(held),
            "bbbbbbbbbbbbbbbb"
            "ac02");
}

TEST(GoldenWire, FingerprintsAndShortIds) {
  Summary summary;
  summary.add(filled<EntryId>(3));
  EXPECT_EQ(summary.fingerprint(filled<Digest>(2)).hex(),
            "bae53670a758c750de7b96300eaaacfa38044340b9840cc9b984a385b4b97068");
  EXPECT_EQ(short_hash(filled<Digest>(2), filled<EntryId>(3).bytes()), 0x753f657af23cb1c6U);
}

}  // namespace
}  // namespace driftless

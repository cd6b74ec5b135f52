#include "hostile/misdeeds.h"

#include <fmt/core.h>

#include "base/limits.h"
#include "store/index/entry_builder.h"
#include "store/store.h"

namespace driftless {
namespace {

/// Kinds of item in a reconciliation.
constexpr std::uint8_t fingerprint = 0;
constexpr std::uint8_t list_of_ids = 1;

wire::Frame feed_of(const Parcel& parcel) {
  wire::Frame frame;
  frame.mutable_feed()->set_parcel(parcel.encode());
  return frame;
}

wire::Frame reconciling(Encoder& items, std::uint32_t level) {
  wire::Frame frame;
  frame.mutable_reconcile()->set_items(items.take());
  frame.mutable_reconcile()->set_level(level);
  frame.mutable_reconcile()->set_more(true);
  return frame;
}

wire::Frame bad_signature(Space& space, std::uint32_t /*number*/) {
  EntryBuilder builder(space, space.store().authors().default_author());
  builder.add(Draft::inline_value("forged", "value"));
  Parcel parcel = builder.seal();
  ++parcel.sealed.at(0).seal.signature.data[0];
  return feed_of(parcel);
}

/// Fingerprints that never match, each frame one level deeper.
wire::Frame endless_ranges(Space& /*space*/, std::uint32_t number) {
  const Range& all = key_space();
  Encoder items;
  items.byte(fingerprint).after("", all.begin).after(all.begin, all.end).fixed64(number);
  return reconciling(items, 2 * number);
}

wire::Frame ranges_that_answer_nothing(Space& /*space*/, std::uint32_t /*number*/) {
  const Range range = key_range("key1");
  Encoder items;
  for (std::size_t i = 0; i < limits::ranges / 4; ++i) {
    items.byte(list_of_ids).after("", range.begin).after(range.begin, range.end).varint(0);
  }
  return reconciling(items, 0);
}

wire::Frame entries_without_grants(Space& space, std::uint32_t /*number*/) {
  Random& random = space.store().environment().random;
  const auto writer = id_cast<WriterId>(random.seed());
  const Bytes value(limits::inline_bytes, 'x');
  std::vector<Entry> entries;
  entries.reserve(limits::seal_entries);
  for (std::size_t i = 0; i < limits::seal_entries; ++i) {
    entries.push_back(
        {fmt::format("flood/{}", i), writer, 1, Cid::plain(blake3(value)), value.size(), value});
  }
  return feed_of({.sealed = seal_all(space.id(), std::move(entries), KeyPair(random.seed()))});
}

}  // namespace

const std::vector<Misdeed>& misdeeds() {
  static const std::vector<Misdeed> all = {
      {"bad_signature", 1, bad_signature},
      {"endless_ranges", limits::reconcile_levels, endless_ranges},
      {"ranges_that_answer_nothing", 10, ranges_that_answer_nothing},
      {"entries_without_grants", (limits::stash_bytes / (64 * kib)) + 30, entries_without_grants},
  };
  return all;
}

std::vector<wire::Frame> greedy_opening() {
  std::vector<wire::Frame> frames(2);
  frames[0].mutable_start()->set_whole(true);
  frames[0].mutable_start()->set_acceptor_replay(wire::REPLAY_FROM_ZERO);
  frames[1].mutable_replayed();
  return frames;
}

}  // namespace driftless

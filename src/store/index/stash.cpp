#include "store/index/stash.h"

#include "base/limits.h"

namespace driftless {
namespace {

std::uint64_t count_of(const Parcel& parcel) {
  return parcel.records.size() + parcel.entry_count();
}

}  // namespace

bool Stash::put(const RecordId& awaited, const Item& item) {
  const Bytes encoded = item.parcel.encode();
  const Bytes key = Encoder().id(awaited).id(blake3(encoded)).take();
  if (state_.tables.stash.get(key)) {
    return true;
  }
  Totals& totals = state_.totals;
  const bool fits = totals.stashed_bytes + encoded.size() <= limits::stash_bytes;
  if (!fits) {
    take_range({});
  }
  state_.tables.stash.put(key, Encoder().fixed64(item.origin).raw(encoded).take());
  totals.stashed += count_of(item.parcel);
  totals.stashed_bytes += encoded.size();
  return fits;
}

std::vector<Stash::Item> Stash::take_range(const Interval<Bytes>& range) {
  Totals& totals = state_.totals;
  if (totals.stashed == 0) {
    return {};
  }
  std::vector<Item> items;
  for (const auto& [key, row] : state_.tables.stash.first(SIZE_MAX, range)) {
    Decoder in(row, "stash row");
    const Origin origin = in.fixed64();
    const ByteView encoded = in.rest();
    items.push_back({Parcel::decode(encoded), origin});
    state_.tables.stash.erase(key);
    totals.stashed -= count_of(items.back().parcel);
    totals.stashed_bytes -= encoded.size();
  }
  return items;
}

}  // namespace driftless

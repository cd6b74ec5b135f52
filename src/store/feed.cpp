#include "store/feed.h"

namespace driftless {

bool Feed::knows(const Cursor& cursor) const {
  if (cursor.epoch == 0) {
    return false;
  }
  if (cursor.epoch == state_.totals.epoch) {
    return cursor.seq <= state_.totals.seq;
  }
  const auto ended = state_.tables.epochs.get(number_key(cursor.epoch));
  return ended && cursor.seq <= key_number(*ended);
}

std::optional<FeedRow> Feed::find(Seq seq) const {
  const auto row = state_.tables.feed.get(number_key(seq));
  return row ? std::optional(FeedRow::decode(*row)) : std::nullopt;
}

void Feed::scan(Seq since, const std::function<bool(Seq, const FeedRow&)>& visit) const {
  if (since >= state_.totals.seq) {
    return;
  }
  state_.tables.feed.scan({.begin = number_key(since + 1)}, [&](ByteView key, ByteView row) {
    return visit(key_number(key), FeedRow::decode(row));
  });
}

Seq Feed::append(const FeedRow& row) {
  if (!in_own_epoch_) {
    start_epoch();
  }
  const Seq seq = ++state_.totals.seq;
  state_.tables.feed.put(number_key(seq), row.encode());
  return seq;
}

Seq Feed::replace(Seq previous, const FeedRow& row) {
  const Seq seq = append(row);
  if (previous != 0) {
    erase(previous);
    state_.effects.replaced.emplace_back(previous, seq);
  }
  return seq;
}

void Feed::erase(Seq seq) {
  if (seq != 0) {
    state_.tables.feed.erase(number_key(seq));
  }
}

// An opening that appends nothing cannot contradict a cursor, and so needs no epoch.
void Feed::start_epoch() {
  Totals& totals = state_.totals;
  const std::uint64_t epoch = state_.environment.random.next() | 1U;
  if (totals.epoch != 0) {
    state_.tables.epochs.put(number_key(totals.epoch), number_key(totals.seq));
    numbers().start_run(totals.seq, state_.environment.clock(), epoch);
  }
  totals.epoch = epoch;
  in_own_epoch_ = true;
}

}  // namespace driftless

#include "sync/peers/content_search.h"

#include "base/limits.h"

namespace driftless {

void ContentSearch::poll(Instant now) {
  const Totals& totals = context_.space.totals();
  Fetcher& fetcher = context_.fetcher;
  if (totals.missing == 0 && !fetcher.offers().unprovided_demand(now)) {
    swarm_.end_search();
    searched_demand_.reset();
    next_look_ = never;
    return;
  }
  if (now >= next_look_) {
    next_look_ = never;
    const auto demand = fetcher.offers().unprovided_demand(now);
    const auto want = fetcher.unprovided_want(last_due_want_, now);
    const bool new_demand = std::exchange(searched_demand_, demand) != demand && demand;
    const bool new_want = want && want->number > searched_want_;
    searched_want_ = new_want ? want->number : searched_want_;
    if (demand || want) {
      swarm_.search(new_demand || new_want, writer_of(demand ? *demand : want->hash), now);
    } else {
      swarm_.end_search();
    }
  }
  if (next_look_ == never && (std::exchange(scheduled_, false) ||
                              last_due_want_ < totals.last_want || fetcher.has_requests())) {
    next_look_ = now + limits::search_after;
    last_due_want_ = totals.last_want;
  }
  context_.outbox.wake_at(next_look_);
}

std::optional<NodeId> ContentSearch::writer_of(const Hash& hash) const {
  const Space& space = context_.space;
  std::optional<NodeId> writer;
  space.content().referrers(hash, [&](const Referrer& referrer) {
    const KeyRow row = referrer.block ? KeyRow() : space.index().row(referrer.position);
    for (const Slot& head : row.heads()) {
      if (head.entry.blob() != nullptr && head.entry.blob()->hash == hash) {
        writer = space.access_list().node_of(head.entry.writer);
      }
    }
    return false;
  });
  return writer;
}

}  // namespace driftless

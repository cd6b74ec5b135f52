#pragma once

#include <functional>
#include <optional>

#include "store/event_numbers.h"
#include "store/space_state.h"

namespace driftless {

/// A space's change feed: a row for each slot and each held blob, in order of arrival.
class Feed {
 public:
  explicit Feed(SpaceState& state) : state_(state) {}

  [[nodiscard]] Cursor end() const { return {state_.totals.epoch, state_.totals.seq}; }
  /// Whether the feed still has the past that `cursor` was taken in. After a power cut or a
  /// restore from backup, the same numbers may have gone to other rows.
  [[nodiscard]] bool knows(const Cursor& cursor) const;
  [[nodiscard]] EventNumbers numbers() const { return EventNumbers(state_.tables.offsets); }
  [[nodiscard]] std::optional<FeedRow> find(Seq seq) const;
  /// Visits the rows after `since` until `visit` returns false.
  void scan(Seq since, const std::function<bool(Seq, const FeedRow&)>& visit) const;

  Seq append(const FeedRow& row);
  /// Appends a slot's row in place of its `previous` one, if that is not zero.
  Seq replace(Seq previous, const FeedRow& row);
  /// Does nothing if `seq` is zero.
  void erase(Seq seq);

  /// Whether this process has started the current epoch, and so may append without another.
  [[nodiscard]] bool in_own_epoch() const { return in_own_epoch_; }
  void continue_epoch() { in_own_epoch_ = true; }

 private:
  void start_epoch();

  SpaceState& state_;
  bool in_own_epoch_ = false;
};

}  // namespace driftless

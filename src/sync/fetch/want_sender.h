#pragma once

#include <list>
#include <map>
#include <vector>

#include "sync/session/peer.h"

namespace driftless {

/// The blobs that a peer has said it holds, with their wants' numbers (zero for a demand).
using Offers = std::map<Hash, WantNumber>;

/// What a peer has refused when its "no" is not final. It stands while the peer's feed is
/// unchanged.
struct Refusals {
  Cursor feed;             ///< Where the peer's feed ended before it was asked.
  WantNumber through = 0;  ///< It has refused every live want up to here.
  /// This node's feed, if some of them were not the peer's to know. That must be unchanged too.
  std::optional<Seq> withheld_at;
};

/// Asks one peer about each want once, in order and in pages, and remembers how far it has got.
class WantSender {
 public:
  /// The wants up to `refused` need not be asked.
  /// Those from there up to `resume_after` are asked last.
  WantSender(Peer& peer, WantNumber refused, WantNumber resume_after);

  /// Takes what the last session with this peer left. The first poll skips those wants if it can.
  void recall(const Refusals& earlier) { earlier_ = earlier; }
  /// Returns what the next session may be able to skip, unless the peer is `whole`.
  [[nodiscard]] std::optional<Refusals> refusals(const Offers& offers) const;

  /// Asks about no want above `ceiling`, and pauses while `offers` is well filled. With
  /// `slow_start`, only one short page is unanswered at a time.
  void poll(Instant now, WantNumber ceiling, const Offers& offers, bool slow_start);
  /// Returns the blobs that the peer holds, with their sizes.
  std::vector<std::pair<Hash, std::uint64_t>> receive(const wire::Answer& answer);

  /// Asks about a blob at once, ahead of the wants.
  void demand(const Hash& hash);
  /// Notes that the peer did not send what it offered. It is asked again, later each time.
  void failed(const Want& want, Instant now);
  void forget(const Hash& hash) { retries_.erase(hash); }
  /// Asks again from this want on.
  void rewind(WantNumber want) { asked_ = std::min(asked_, want - 1); }
  /// Notes that the peer's feed has grown.
  void peer_moved() { moved_ = true; }

  /// Returns the want up to which the peer has finally refused all, or zero unless `Peer::whole`.
  [[nodiscard]] WantNumber refused(const Offers& offers) const;
  /// Returns the want before the first that is still unasked, unanswered or on offer.
  [[nodiscard]] WantNumber reached(const Offers& offers) const;
  /// Whether the peer has been asked about every want, and has answered.
  [[nodiscard]] bool idle() const;
  [[nodiscard]] bool awaits_answer() const { return !pages_.empty(); }
  /// Returns "asking", "failed" or "no" for a blob that is not on offer.
  [[nodiscard]] std::string_view answer_for(const Want& want) const;

 private:
  struct Retry {
    WantNumber number = 0;
    Instant due;
    unsigned failures = 0;
  };

  void skip(const Refusals& earlier);
  void take_retries(Instant now, std::vector<Want>& page);
  void take_wants(WantNumber ceiling, const Offers& offers, std::vector<Want>& page);
  void start_over_if_due(Instant now);

  Peer& peer_;
  WantNumber asked_;
  std::optional<WantNumber> skipped_after_;  ///< Where to go back to, once the last want is asked.
  std::size_t page_wants_ = 0;
  std::list<std::vector<Want>> pages_;
  std::map<Hash, Retry> retries_;
  Instant next_retry_ = never;

  // When a "no" is not final, everything is asked again once either side has changed.
  std::optional<Refusals> earlier_;
  bool unsettled_ = false;
  bool moved_ = false;
  std::optional<Seq> withheld_at_;  ///< This node's feed, when a want was not the peer's to know.
  WantNumber asked_before_ = 0;     ///< A yes up to here shows that asking again pays.
  Instant next_start_;
  Duration start_delay_{0};
};

}  // namespace driftless

#pragma once

#include <deque>
#include <map>
#include <vector>

#include "sync/session/peer.h"

namespace driftless {

/// The blobs that a peer has said it holds, with their wants' numbers (zero for a demand).
using Offers = std::map<Hash, WantNumber>;

/// Puts each want to one peer once, in order and in pages, and knows how far it has got.
class WantSender {
 public:
  /// The wants up to `refused` need not be asked.
  /// Those from there up to `resume_after` are asked last.
  WantSender(Peer& peer, WantNumber refused, WantNumber resume_after);

  /// Asks about no want above `ceiling`, and stops while `offers` has enough to be getting on with.
  /// With `slow_start`, only one short page is out at a time.
  void poll(Instant now, WantNumber ceiling, const Offers& offers, bool slow_start);
  /// Returns the blobs that the peer holds, with their sizes.
  std::vector<std::pair<Hash, std::uint64_t>> receive(const wire::Answer& answer);

  /// Asks about a blob out of turn.
  void demand(const Hash& hash);
  /// The peer did not give what it offered: asks again, later each time.
  void failed(const Want& want, Instant now);
  void forget(const Hash& hash) { retries_.erase(hash); }
  /// Asks again from this want on.
  void rewind(WantNumber want) { asked_ = std::min(asked_, want - 1); }
  /// The peer's feed has moved.
  void peer_moved() { moved_ = true; }

  /// The peer has refused every live want up to here, for good. Zero unless the session is whole.
  [[nodiscard]] WantNumber refused(const Offers& offers) const;
  /// The want before the first that is still unasked, unanswered or on offer.
  [[nodiscard]] WantNumber reached(const Offers& offers) const;
  /// Every want has been put, and answered.
  [[nodiscard]] bool idle() const;
  [[nodiscard]] bool awaits_answer() const { return !pages_.empty(); }
  /// "asking", "failed" or "no", for a blob that is not on offer.
  [[nodiscard]] std::string_view answer_for(const Want& want) const;

 private:
  struct Retry {
    WantNumber number = 0;
    Instant due;
    unsigned failures = 0;
  };

  void take_retries(Instant now, std::vector<Want>& page);
  void take_wants(WantNumber ceiling, const Offers& offers, std::vector<Want>& page);
  void start_over_if_due(Instant now);

  Peer& peer_;
  WantNumber asked_;
  std::optional<WantNumber> skipped_after_;  ///< Where to go back to, once the last want is asked.
  std::size_t page_wants_ = 0;
  std::deque<std::vector<Want>> pages_;
  std::map<Hash, Retry> retries_;
  Instant next_retry_ = never;

  // When a "no" is not final, everything is asked again once either side has changed.
  bool unsettled_ = false;
  bool moved_ = false;
  std::optional<Seq> withheld_at_;  ///< This node's feed, when a want was not the peer's to know.
  WantNumber asked_before_ = 0;     ///< A yes up to here shows that asking again pays.
  Instant next_start_;
  Duration start_delay_{0};
};

}  // namespace driftless

#pragma once

#include "sync/entries/publisher.h"
#include "sync/entries/reconciler.h"

namespace driftless {

/// Brings two sides to the same entries at the start of a session, by the cheapest way that works:
/// equal fingerprints, then a replay of the feeds, then reconciliation. The dialler decides.
class Comparison {
 public:
  explicit Comparison(Peer& peer) : peer_(peer), reconciler_(peer) {}

  [[nodiscard]] wire::State state() const;
  /// Returns the dialler's choice of method, given its own state and hello and the peer's answer.
  [[nodiscard]] wire::Start plan(const wire::State& mine, const wire::Hello& hello,
                                 const wire::Welcome& welcome, bool use_cursor) const;
  /// Starts once the plan is sent or received. `theirs` is the state that the peer stated.
  void begin(const wire::Start& start, const wire::State& theirs);

  void receive_replayed(const wire::State& theirs);
  void receive_synced();
  void receive(const wire::Reconcile& message);
  void poll(const Publisher& publisher);

  /// Whether each side has everything that the other had when it stated its place in the feed.
  [[nodiscard]] bool synced() const { return stage_ == Stage::synced; }
  /// Whether this side has something to send.
  [[nodiscard]] bool busy() const;

 private:
  enum class Stage : std::uint8_t { replaying, replayed, reconciling, synced };

  [[nodiscard]] bool leads() const { return was_dialled(peer_.channel.id()); }
  void reconcile_with(const wire::State& theirs);

  Peer& peer_;
  Reconciler reconciler_;
  Stage stage_ = Stage::replaying;
  bool peer_replayed_ = false;
};

}  // namespace driftless

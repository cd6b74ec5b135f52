#pragma once

#include <optional>

#include "sync/peers/swarm.h"

namespace driftless {

/// Notices content that no neighbour can give, and has the swarm look for it. It checks only after
/// something has happened, and gives a new want a moment to arrive in the usual way.
class ContentSearch {
 public:
  ContentSearch(SyncContext& context, Swarm& swarm) : context_(context), swarm_(swarm) {}

  /// Asks for a check, because a frame came, a session ended or a demand began.
  void schedule() { scheduled_ = true; }
  void poll(Instant now);

 private:
  [[nodiscard]] std::optional<NodeId> writer_of(const Hash& hash) const;

  SyncContext& context_;
  Swarm& swarm_;
  bool scheduled_ = true;
  Instant next_look_ = never;
  WantNumber last_due_want_ = 0;  ///< The wants up to here had arisen when the next look was set.
  WantNumber searched_want_ = 0;
  std::optional<Hash> searched_demand_;
};

}  // namespace driftless

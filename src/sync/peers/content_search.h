#pragma once

#include <optional>

#include "sync/peers/swarm.h"

namespace driftless {

/// Notices content that no neighbour can give, and sets the swarm looking for it. It looks only
/// after something has happened, and leaves a new want a moment to come the usual way.
class ContentSearch {
 public:
  ContentSearch(SyncContext& context, Swarm& swarm) : context_(context), swarm_(swarm) {}

  /// A frame came, a session ended or a demand began.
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

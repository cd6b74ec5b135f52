#pragma once

#include <string>

#include "sync/session/session.h"

namespace driftless {

/// Decides when to dial one peer next. The pause is an eighth of the time for which the peer has
/// been away, so a short outage costs little delay and a long one costs few dials.
struct DialBackoff {
  ConnectionId connection = 0;  ///< This node's own dial, until it has closed.
  Instant next;
  Instant away_since = never;
  bool with_chains = false;
  bool failed = false;  ///< The last dial came to nothing.
  std::string error;

  /// `for_twin` is the pause that `TwinDetector` asks for.
  void ended(const Session& session, Duration longest, Duration for_twin, Instant now);
  /// Ends the pause, because there is reason to think that a dial would now succeed.
  void refresh();
};

}  // namespace driftless

#pragma once

#include <algorithm>
#include <map>

#include "sync/session/sessions.h"

namespace driftless {

/// Notices a twin: another running node with this node's identity. A peer keeps one session for
/// each identity. If it ends this node's only session as a duplicate, the other is a twin's.
class TwinDetector {
 public:
  explicit TwinDetector(const Sessions& sessions) : sessions_(sessions) {}

  /// The first call says when this node began to have sessions.
  void start(Instant now) { started_ = std::min(started_, now); }
  /// Takes each session that has closed. Returns how long to leave its peer to the twin, if any.
  Duration ended(const Session& session, Instant now);
  [[nodiscard]] bool has_twin(Instant now) const { return now < believed_until_; }

 private:
  [[nodiscard]] bool has_other_session(const Session& session) const;

  const Sessions& sessions_;
  Instant started_ = never;
  /// When a session with each peer last closed for a reason of this node's own.
  std::map<NodeId, Instant> closed_at_;
  Instant first_noticed_;
  Instant believed_until_ = Instant::min();
};

}  // namespace driftless

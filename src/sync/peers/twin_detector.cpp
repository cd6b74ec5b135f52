#include "sync/peers/twin_detector.h"

#include <algorithm>

#include "base/limits.h"

namespace driftless {

Duration TwinDetector::ended(const Session& session, Instant now) {
  const bool unwelcome = session.peer() == nullptr && !was_dialled(session.id());
  if (!session.connection() || session.options().visit || unwelcome) {
    return {};
  }
  const NodeId& peer = session.connection()->peer;
  if (!session.ending()->displaced || has_other_session(session)) {
    closed_at_[peer] = now;
    return {};
  }
  // The peer may have kept a session that is dead: one of this node's, or of its last process.
  const Instant lately = now - limits::twin_doubt;
  const auto closed = closed_at_.find(peer);
  if (started_ > lately ||
      (closed != closed_at_.end() && closed->second > std::min(lately, session.opened_at()))) {
    return {};
  }
  if (!has_twin(now)) {
    first_noticed_ = now;
  }
  believed_until_ = now + limits::twin_remembered;
  return std::clamp<Duration>(now - first_noticed_, limits::redial_twin_first,
                              limits::redial_twin_last);
}

bool TwinDetector::has_other_session(const Session& session) const {
  return std::ranges::any_of(sessions_.all(), [&](const auto& each) {
    const Session& other = *each.second;
    return &other != &session && !other.options().visit && other.connection() &&
           other.connection()->peer == session.connection()->peer;
  });
}

}  // namespace driftless

#include "sync/peers/dial_backoff.h"

#include <algorithm>

#include "base/limits.h"

namespace driftless {

void DialBackoff::ended(const Session& session, Duration longest, Duration for_twin, Instant now) {
  const Ending& ending = *session.ending();
  const Traffic& traffic = session.channel().traffic();
  const bool opened = session.peer() != nullptr;
  const bool went_well = ending.lost || ending.reason != wire::Bye::FAILED;
  const bool lasted = opened && now - session.opened_at() > limits::opening_deadline;
  const std::uint64_t groups = (traffic.sent + traffic.received) / limits::group_bytes;
  const bool got_somewhere = lasted || (opened && ending.lost && groups > 0);
  connection = 0;
  with_chains = ending.needs_chains;
  failed = !(opened && went_well) && !ending.needs_chains && ending.reason != wire::Bye::AGAIN;
  error = ending.text;
  if (got_somewhere || away_since == never) {
    away_since = now;
  }

  Duration pause = std::clamp<Duration>((now - away_since) / 8, limits::redial_first, longest);
  if (for_twin > Duration()) {
    pause = for_twin;
    error = "it is connected to another node that has this node's identity";
  } else if (ending.needs_chains) {
    pause = {};
  } else if (got_somewhere && went_well) {
    pause = lasted || groups > limits::slice_groups ? Duration() : limits::redial_cut;
  } else if (ending.reason == wire::Bye::BUSY) {
    pause = limits::redial_refused;
  } else if (failed && (!ending.lost || ending.incompatible || ending.refused)) {
    pause = std::max<Duration>(pause, limits::redial_refused);
  }
  next = now + pause;
}

void DialBackoff::refresh() {
  next = {};
  away_since = never;
  failed = false;
}

}  // namespace driftless

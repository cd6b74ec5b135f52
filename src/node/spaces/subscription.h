#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

enum class EventDetail : std::uint8_t {
  full,
  /// No event has a `state` or a `peer`, and `content_ready` has only its key. Each of these would
  /// cost the reading of a row.
  brief,
};

/// Gives the durable events from a space's feed, and the transient ones in their places between.
std::unique_ptr<Subscription> subscribe_to_feed(Driver& driver, SpaceId space,
                                                std::optional<std::uint64_t> since, bool transient,
                                                EventDetail detail = EventDetail::full);

}  // namespace driftless

#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "sync/wire_events.h"

namespace driftless::net {

/// What the multiplexer shares with its connections.
struct Routes {
  /// Returns the id for something that a peer has opened on the connection `carrier`.
  ConnectionId accept(ConnectionId carrier) {
    carriers[last_accepted += 2] = carrier;
    return last_accepted;
  }
  /// Reports the last event of one of the engine's ids.
  void end(Closed closed) {
    carriers.erase(closed.id);
    events.emplace_back(std::move(closed));
  }

  std::vector<WireEvent> events;    ///< For the engine.
  std::vector<WireAction> actions;  ///< For the network.
  /// For each of the engine's ids, this has the network's id of its dial or connection.
  std::unordered_map<ConnectionId, ConnectionId> carriers;
  ConnectionId last_accepted = 1;
  /// A peer may have opened this many of a connection's channels. Zero means any number.
  std::size_t peer_channels = 0;
};

}  // namespace driftless::net

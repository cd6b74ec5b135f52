#include "sync/peers/pinned_peers.h"

#include <algorithm>

#include "base/limits.h"

namespace driftless {

void PinnedPeers::update(const std::vector<PinnedPeer>& peers) {
  std::vector<Pin> old = std::exchange(pins_, {});
  for (const PinnedPeer& peer : peers) {
    if (const auto kept = std::ranges::find(old, peer, &Pin::peer); kept != old.end()) {
      pins_.push_back(std::move(*kept));
      old.erase(kept);
    } else {
      pins_.push_back({peer, peer.issuer});
    }
  }
  for (const Pin& pin : old) {
    if (Session* session = sessions_.find(pin.backoff.connection)) {
      session->end(wire::Bye::DONE);
    }
  }
}

void PinnedPeers::poll(SyncContext& context, bool enough, Instant now) {
  for (Pin& pin : pins_) {
    const auto& issuer = pin.peer.issuer;
    pin.needed = !issuer || !enough || context.space.access_list().address_of(*issuer) == nullptr;
    const bool dialled_otherwise =
        pin.node && std::ranges::any_of(pins_, [&](const Pin& other) {
          return other.node == pin.node && other.backoff.connection != 0 && !other.backoff.failed;
        });
    if (pin.backoff.connection == 0 && !dialled_otherwise && !is_connected(pin) && pin.needed &&
        context.outbox.is_due(pin.backoff.next, now)) {
      pin.backoff.connection = sessions_.dial(
          {pin.peer.addresses, pin.peer.issuer, {.with_chains = pin.backoff.with_chains}});
    }
  }
}

void PinnedPeers::opened(const Session& session) {
  for (Pin& pin : pins_) {
    if (pin.backoff.connection == session.id()) {
      pin.node = session.peer()->node;
    }
    if (pin.node == session.peer()->node) {
      pin.backoff.failed = false;
      pin.backoff.error.clear();
    }
  }
}

void PinnedPeers::ended(const Session& session, Duration for_twin, Instant now) {
  for (Pin& pin : pins_) {
    if (pin.backoff.connection == session.id()) {
      pin.backoff.ended(session, limits::redial_pinned_last, for_twin, now);
    }
  }
}

void PinnedPeers::refresh(const std::optional<NodeId>& node) {
  for (Pin& pin : pins_) {
    if (!node || pin.node == node) {
      pin.backoff.refresh();
    }
  }
}

bool PinnedPeers::dialling() const {
  return std::ranges::any_of(pins_, [&](const Pin& pin) {
    return !pin.backoff.failed && !is_connected(pin) && pin.needed;
  });
}

bool PinnedPeers::holds(const NodeId& node) const {
  return std::ranges::any_of(pins_, [&](const Pin& pin) { return pin.node == node && pin.needed; });
}

bool PinnedPeers::is_connected(const Pin& pin) const {
  return pin.node && sessions_.with(*pin.node) != nullptr;
}

}  // namespace driftless

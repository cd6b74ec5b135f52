#include "sync/pins.h"

#include <algorithm>

#include "base/limits.h"

namespace driftless {

void Pins::update(const std::vector<PinnedPeer>& peers) {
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
    if (Session* session = sessions_.find(pin.contact.connection)) {
      session->end(wire::Bye::DONE);
    }
  }
}

void Pins::poll(Commons& commons, bool enough, Instant now) {
  for (Pin& pin : pins_) {
    const auto& issuer = pin.peer.issuer;
    pin.needed = !issuer || !enough || commons.space.roster().address_of(*issuer) == nullptr;
    const bool dialled_otherwise =
        pin.node && std::ranges::any_of(pins_, [&](const Pin& other) {
          return other.node == pin.node && other.contact.connection != 0 && !other.contact.failed;
        });
    if (pin.contact.connection == 0 && !dialled_otherwise && !is_connected(pin) && pin.needed &&
        commons.outbox.is_due(pin.contact.next, now)) {
      pin.contact.connection = sessions_.dial(
          {pin.peer.addresses, pin.peer.issuer, {.with_chains = pin.contact.with_chains}});
    }
  }
}

void Pins::opened(const Session& session) {
  for (Pin& pin : pins_) {
    if (pin.contact.connection == session.id()) {
      pin.node = session.peer()->node;
    }
    if (pin.node == session.peer()->node) {
      pin.contact.failed = false;
      pin.contact.error.clear();
    }
  }
}

void Pins::ended(const Session& session, Duration for_twin, Instant now) {
  for (Pin& pin : pins_) {
    if (pin.contact.connection == session.id()) {
      pin.contact.ended(session, limits::redial_pinned_last, for_twin, now);
    }
  }
}

void Pins::refresh(const std::optional<NodeId>& node) {
  for (Pin& pin : pins_) {
    if (!node || pin.node == node) {
      pin.contact.refresh();
    }
  }
}

bool Pins::dialling() const {
  return std::ranges::any_of(pins_, [&](const Pin& pin) {
    return !pin.contact.failed && !is_connected(pin) && pin.needed;
  });
}

bool Pins::holds(const NodeId& node) const {
  return std::ranges::any_of(pins_, [&](const Pin& pin) { return pin.node == node && pin.needed; });
}

bool Pins::is_connected(const Pin& pin) const {
  return pin.node && sessions_.with(*pin.node) != nullptr;
}

}  // namespace driftless

#pragma once

#include <optional>
#include <vector>

#include "sync/peers/dial_backoff.h"
#include "sync/session/sessions.h"

namespace driftless {

/// Keeps a space connected to the peers named by `join` and `peer add`.
class PinnedPeers {
 public:
  struct Pin {
    PinnedPeer peer;
    std::optional<NodeId> node;  ///< Whoever answered last, or else the issuer.
    DialBackoff backoff;
    bool needed = true;
  };

  explicit PinnedPeers(Sessions& sessions) : sessions_(sessions) {}

  /// Follows the space's configuration, and disconnects from a peer that is no longer in it.
  void update(const std::vector<PinnedPeer>& peers);
  /// A ticket's issuer is let go once the node has `enough` other neighbours, and the issuer's
  /// address record. Without the record, nothing else would ever lead back to it.
  void poll(SyncContext& context, bool enough, Instant now);
  void opened(const Session& session);
  void ended(const Session& session, Duration for_twin, Instant now);
  /// Lets one node, or all of them, be dialled again without a pause.
  void refresh(const std::optional<NodeId>& node = {});

  /// Whether a dial is under way, or due, that has not failed before.
  [[nodiscard]] bool dialling() const;
  /// Whether the user has asked to stay connected to this node.
  [[nodiscard]] bool holds(const NodeId& node) const;
  [[nodiscard]] const std::vector<Pin>& all() const { return pins_; }

 private:
  [[nodiscard]] bool is_connected(const Pin& pin) const;

  Sessions& sessions_;
  std::vector<Pin> pins_;
};

}  // namespace driftless

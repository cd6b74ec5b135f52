#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/key.h"
#include "store/rows.h"

namespace driftless {

/// Addresses at which to stay connected to one peer.
struct PinnedPeer {
  std::vector<std::string> addresses;
  /// A ticket's issuer. Its addresses may be private ones, where another member answers. With
  /// members to dial it is only a way in, and gives way to other neighbours like any of them.
  std::optional<NodeId> issuer;

  friend bool operator==(const PinnedPeer&, const PinnedPeer&) = default;
};

/// This node's own choices about a space.
struct SpaceConfig {
  SpaceId id;
  std::string name;
  std::optional<Seed> owner_key;
  bool left = false;
  std::vector<Scope> scopes = {Scope::parse("tree:")};
  Policy policy = Policy::parse("all");
  CodecSet links = all_codecs;  ///< Links to these codecs are followed.
  std::vector<PinnedPeer> peers;

  /// The union of the scopes.
  [[nodiscard]] Ranges follows() const;
  /// The keys whose content is wanted.
  [[nodiscard]] Ranges selects() const { return policy.ranges & follows(); }

  /// Throws `invalid` if the name is bad, or there is too much to tell a peer in one frame.
  void check() const;

  [[nodiscard]] Bytes encode() const;
  static SpaceConfig decode(ByteView bytes);
};

}  // namespace driftless

// The opening of a session: finding the space, proving membership and agreeing on terms.
#pragma once

#include <optional>

#include "store/store.h"
#include "wire.pb.h"

namespace driftless {

/// What two members may tell each other, and what they care about.
struct Terms {
  Ranges follows;    ///< What this side said that it follows.
  Ranges permitted;  ///< The keys that both may read.
  Ranges overlap;    ///< Of those, the keys that both follow.

  static Terms between(const Space& space, const NodeId& peer, const Ranges& peer_follows,
                       const std::optional<Range>& scope);
  friend bool operator==(const Terms&, const Terms&) = default;
};

/// Returns the keys that this node follows and may read.
Ranges own_follows(const Space& space, const std::optional<Range>& scope = {});

struct HelloOptions {
  std::optional<Range> scope;
  PeerRow memory;
  bool with_chains = false;
  bool visit = false;
};

wire::Hello make_hello(const Space& space, const HelloOptions& options);
Ranges follows_in(const wire::Hello& hello);
Ranges selects_in(const wire::Hello& hello);

wire::Knock make_knock(const SpaceId& space, const Digest& binding, const wire::Hello& hello);
/// Returns nothing if the knock is for another space.
std::optional<wire::Hello> open_knock(const SpaceId& space, const Digest& binding,
                                      const wire::Knock& knock);

/// Admits the chains that a peer shows, if they hold, and returns what to tell it if it is no
/// member even so. Nothing of a stranger's is stored.
std::optional<wire::Bye> check_member(Space& space, const NodeId& peer, ByteView chains = {});

}  // namespace driftless

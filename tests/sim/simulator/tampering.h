// Peers that misbehave: honest machines whose frames are changed on the way, and scripted ones.
#pragma once

#include <functional>
#include <vector>

#include "sim/simulator/frames.h"

namespace driftless::sim {

/// Lets `change` edit each frame that `sender` sends, or drop it by returning false.
void tamper(Swarm& swarm, const Member& sender, std::function<bool(wire::Frame&)> change);

/// The provider says truly what it holds, and then sends none of it.
void withhold_content(Swarm& swarm, const Member& provider);
/// It sends a byte of content a second.
void trickle_content(Swarm& swarm, const Member& provider);
/// It alters one byte in each blob or slice.
void falsify_content(Swarm& swarm, const Member& provider);

/// Takes over a member's machine and its key, and says only what the test tells it to.
class Impostor {
 public:
  Impostor(Swarm& swarm, const Member& member);
  Impostor(const Impostor&) = delete;
  Impostor& operator=(const Impostor&) = delete;
  ~Impostor() { swarm_.network.detach(host_, Ending::reset); }

  /// The member's own grants, for `Hello::chains`.
  [[nodiscard]] const Bytes& chain() const { return chain_; }
  /// Starts a new connection and transcript, and knocks.
  void knock(const Member& target, const SpaceId& space, const Bytes& chain);
  /// Knocks as the member, and starts a session that claims all keys and asks for the whole feed.
  void open_session(const Member& target);
  void send(const wire::Frame& frame);

  [[nodiscard]] bool is_connected() const { return connected_; }
  /// All that has come on this connection.
  [[nodiscard]] const std::vector<wire::Frame>& frames() const { return frames_; }
  [[nodiscard]] const Bytes& transcript() const { return transcript_; }

 private:
  void handle(const WireEvent& event);

  Swarm& swarm_;
  HostId host_;
  SpaceId space_;
  Bytes chain_;
  ConnectionId connection_ = 1'000'000;
  Connected link_;
  bool connected_ = false;
  std::vector<wire::Frame> frames_;
  Bytes transcript_;
};

}  // namespace driftless::sim

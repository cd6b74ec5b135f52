// Takes a socket through the TLS handshake.
#pragma once

#include <functional>
#include <string>
#include <variant>

#include "net/transport.h"

namespace driftless::net {

/// A stream to a peer that has proved its key and shares a protocol version.
struct SecureStream {
  Socket socket;
  Tls tls;
  std::string address;  ///< As in `Connected`.
  bool relayed = false;
};

struct HandshakeFailure {
  std::string reason;
  bool incompatible = false;
};

using Outcome = std::variant<SecureStream, HandshakeFailure>;
/// This is called once, and never from a constructor. It may destroy its caller.
using OnOutcome = std::function<void(Outcome)>;

/// This side's part in a handshake.
struct HandshakeOptions {
  Tls::Role role = Tls::Role::server;
  std::optional<NodeId> expect;
  Bytes relay_header;  ///< Sent before TLS, if the socket leads to a relay.
};

/// A handshake has no deadline. Its owner destroys it when it has waited long enough.
class Handshake {
 public:
  Handshake(Transport& transport, Socket socket, const HandshakeOptions& options,
            std::string address, OnOutcome done);
  Handshake(const Handshake&) = delete;
  Handshake& operator=(const Handshake&) = delete;

 private:
  void advance();
  /// Returns true once the handshake is done and sent. Otherwise it arranges to go on later.
  bool exchange();
  bool send_output();

  Transport& transport_;
  SecureStream stream_;
  Bytes relay_header_;  ///< What is still to be sent of it.
  OnOutcome done_;
  bool proved_ = false;
};

}  // namespace driftless::net

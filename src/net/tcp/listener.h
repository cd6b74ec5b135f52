// Accepts connections and runs their handshakes.
#pragma once

#include <functional>
#include <list>

#include "base/connection_origin.h"
#include "base/files/descriptor_budget.h"
#include "net/relay/relay.h"
#include "net/tcp/handshake.h"

namespace driftless::net {

class Listener {
 public:
  /// Each handshake that ends in time is passed to `arrived`, and each end of a circuit to `relay`.
  /// Throws if it cannot listen.
  Listener(Transport& transport, Relay& relay, const Address& address, OnOutcome arrived);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  [[nodiscard]] const Address& address() const { return address_; }

 private:
  struct Pending {
    Pending(Instant until, Socket accepted, std::string address)
        : deadline(until),
          socket(std::move(accepted)),
          from(std::move(address)),
          origin(origin_of(from)) {}

    Instant deadline;
    Socket socket;  ///< Until the handshake has it.
    std::string from;
    std::string origin;
    Bytes relay_header;
    std::optional<Handshake> handshake;
  };
  using Place = std::list<Pending>::iterator;

  void accept();
  void admit(Socket socket, std::string from);
  void direct(Place pending);
  void drop_overdue();

  Transport& transport_;
  Relay& relay_;
  OnOutcome arrived_;
  Acceptor socket_;
  Address address_;
  std::list<Pending> pending_;  ///< Oldest first.
  std::size_t most_pending_ = DescriptorBudget::current().pending_handshakes;
  Timer retry_;
  Timer deadline_;
};

}  // namespace driftless::net

// Numeric socket addresses, and where they come from: names and interfaces.
#pragma once

#include <asio/ip/tcp.hpp>
#include <optional>
#include <string>
#include <vector>

#include "net/address.h"

namespace driftless::net {

using Endpoint = asio::ip::tcp::endpoint;

/// Returns nothing if the host is a name.
std::optional<Endpoint> numeric_endpoint(const Address& address);
/// An IPv4 address is given as such, even if it came through an IPv6 socket.
Address address_of(const Endpoint& endpoint);

struct Resolved {
  std::vector<Endpoint> endpoints;  ///< Best first.
  std::string error;                ///< Why there are none.
};

/// Blocks for as long as the name servers take.
Resolved resolve(const Address& address);

/// One address of an interface that is up and running.
struct Interface {
  unsigned index = 0;
  std::string host;
  bool ipv6 = false;
  bool loopback = false;
  bool multicast = false;

  friend bool operator==(const Interface&, const Interface&) = default;
};

/// Lists IPv4 first, and leaves out IPv6 link-local addresses, which other machines cannot use.
std::vector<Interface> interfaces();

}  // namespace driftless::net

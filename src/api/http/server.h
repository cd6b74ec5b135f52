// The HTTP API, metrics and dashboard of one node.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/operations/context.h"

namespace driftless::http {

/// A token has the privilege `node` only if it starts with this. One without it may have been given
/// out in the belief that it reaches no file and no secret key.
constexpr std::string_view own_token_prefix = "driftless_node_";

struct ServerOptions {
  std::string host;        ///< The address or name to listen on; IPv6 without brackets.
  std::uint16_t port = 0;  ///< Zero picks one.
  std::string token;
  std::vector<std::string> hosts;  ///< Names to answer to, besides localhost and IP addresses.

  friend bool operator==(const ServerOptions&, const ServerOptions&) = default;
};

/// Serves on threads of its own from construction to destruction. The service must outlive it.
class Server {
 public:
  /// Throws `failed` if it cannot listen.
  Server(api::Service& service, const ServerOptions& options);
  /// Cancels the requests in progress and waits for them.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  [[nodiscard]] std::uint16_t port() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace driftless::http

// The socket in a node's directory. Only this folder's sources include this, since it has Asio.
#pragma once

#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <memory>
#include <string>

namespace driftless::control {

using Unix = asio::local::stream_protocol;

struct Socket {
  std::unique_ptr<asio::io_context> context;  ///< It is null if the socket uses the server's.
  Unix::socket stream;
};

std::string socket_path(const std::string& directory);
/// Replaces any socket that is there with one that only this user can open.
Unix::acceptor listen_in(asio::io_context& context, const std::string& directory);

}  // namespace driftless::control

#pragma once

#include <memory>
#include <string>

#include "api/operations/context.h"

namespace driftless::control {

/// Offers a node to its owner's other processes, over a Unix socket in the node's directory.
class Server {
 public:
  /// The caller must hold the directory, as an open node does, because an old socket is replaced.
  Server(api::Service& service, const std::string& directory);
  /// Cancels the calls in progress and waits for them to return.
  ~Server();

 private:
  class Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace driftless::control

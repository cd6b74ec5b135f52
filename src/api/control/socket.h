// The socket in a node's directory, and the greeting that opens each connection to it.
#pragma once

#include <memory>
#include <string>

#include "api/control/link.h"
#include "base/files/descriptor.h"

namespace driftless::control {

std::string socket_path(const std::string& directory);

/// Replaces any socket that is there with one that only this user can open. It does not block.
Descriptor listen_in(const std::string& directory);
/// The server's first words, which name its version.
void greet(Link& link);

/// Null if nobody listens. Throws if the server is of another version.
std::unique_ptr<Link> connect_to(const std::string& directory);

}  // namespace driftless::control

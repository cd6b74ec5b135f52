#pragma once

#include <stop_token>

#include "api/control/link.h"
#include "api/operations/context.h"

namespace driftless::control {

/// The server's side of a connection: answers calls until it closes. `stop` cancels them.
void respond(Link& link, api::Service& service, const std::stop_token& stop);

}  // namespace driftless::control

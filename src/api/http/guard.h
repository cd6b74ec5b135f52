// Who may ask. Each check throws a `Refusal`.
#pragma once

#include "api/http/message.h"
#include "api/http/server.h"

namespace driftless::http {

/// Refuses a name that its owner may have pointed at this machine (DNS rebinding), and requests
/// made by the pages of any other site.
void check_host_and_origin(const Request& request, const ServerOptions& options);
void check_token(const Request& request, const ServerOptions& options);

}  // namespace driftless::http

#pragma once

#include "api/http/message.h"
#include "driftless/call.h"

namespace driftless::http {

/// The headers that make a browser save content rather than show it.
Texts content_headers();

/// Runs `write` on a thread of its own, as fast as the client takes its output. An error before the
/// first byte is thrown from here, so that it can still become a status.
Source start_download(const std::function<void(const CallOptions&)>& write,
                      const Patience& patience);

}  // namespace driftless::http

#include "cli/daemon/readiness.h"

#include <asio/io_context.hpp>
#include <asio/local/datagram_protocol.hpp>
#include <system_error>

#include "base/environment.h"
#include "base/log.h"

namespace driftless::cli {

void notify_service_manager(std::string_view state) {
  std::string path = environment_variable("NOTIFY_SOCKET");
  if (path.empty()) {
    return;
  }
  if (path.starts_with('@')) {
    path.front() = '\0';  // The name is in the abstract namespace.
  }
  try {
    using Datagram = asio::local::datagram_protocol;
    asio::io_context context;
    Datagram::socket(context, Datagram()).send_to(asio::buffer(state), path);
  } catch (const std::system_error& error) {
    log::warn("cannot notify the service manager: {}", error.code().message());
  }
}

}  // namespace driftless::cli

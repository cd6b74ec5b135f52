#include "cli/daemon/readiness.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <system_error>

#include "base/environment.h"
#include "base/log.h"

namespace driftless::cli {

void notify_service_manager(std::string_view state) {
  const std::string path = environment_variable("NOTIFY_SOCKET");
  if (path.empty()) {
    return;
  }
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = path.copy(address.sun_path, sizeof address.sun_path);
  if (path.starts_with('@')) {
    address.sun_path[0] = '\0';  // The abstract namespace.
  }
  const int socket = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length);
  if (socket < 0 || ::sendto(socket, state.data(), state.size(), MSG_NOSIGNAL,
                             reinterpret_cast<const sockaddr*>(&address), size) < 0) {
    log::warn("cannot notify the service manager: {}", std::generic_category().message(errno));
  }
  ::close(socket);
}

}  // namespace driftless::cli

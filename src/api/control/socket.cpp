#include "api/control/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>

#include "base/fail.h"

namespace driftless::control {
namespace {

constexpr std::string_view socket_name = "control.sock";
constexpr std::string_view version = DRIFTLESS_CONTROL_VERSION;

/// A socket's address holds about a hundred bytes, so a longer path goes through /proc.
class SocketAddress {
 public:
  explicit SocketAddress(const std::string& directory) {
    std::string path = socket_path(directory);
    if (path.size() >= sizeof address_.sun_path) {
      directory_ = Descriptor(::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
      path = socket_path(fmt::format("/proc/self/fd/{}", directory_.number()));
    }
    path.copy(std::data(address_.sun_path), path.size());
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  Descriptor directory_;
  sockaddr_un address_{.sun_family = AF_UNIX};
};

Descriptor make_socket(const std::string& path, int flags) {
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  if (!socket) {
    fail_errno("make a socket for", path);
  }
  return socket;
}

/// The one message whose form never changes: a byte for its length, then the version.
std::string read_greeting(Link& link) {
  std::string theirs(link.receive<std::uint8_t>(), '\0');
  link.read(theirs.data(), theirs.size());
  return theirs;
}

}  // namespace

std::string socket_path(const std::string& directory) {
  return fmt::format("{}/{}", directory, socket_name);
}

Descriptor listen_in(const std::string& directory) {
  const std::string path = socket_path(directory);
  const SocketAddress address(directory);
  Descriptor socket = make_socket(path, SOCK_NONBLOCK);
  ::unlink(path.c_str());
  // Nobody can connect before `listen`, so the mode is right from the start.
  if (::bind(socket.number(), address.get(), sizeof(sockaddr_un)) != 0 ||
      ::chmod(path.c_str(), S_IRUSR | S_IWUSR) != 0 || ::listen(socket.number(), SOMAXCONN) != 0) {
    fail_errno("listen for commands at", path);
  }
  return socket;
}

void greet(Link& link) {
  link.queue(static_cast<std::uint8_t>(version.size()));
  link.write(version);
  link.flush();
}

std::unique_ptr<Link> connect_to(const std::string& directory) {
  const std::string path = socket_path(directory);
  const SocketAddress address(directory);
  Descriptor socket = make_socket(path, 0);
  while (::connect(socket.number(), address.get(), sizeof(sockaddr_un)) != 0) {
    if (errno == ENOENT || errno == ENOTDIR || errno == ECONNREFUSED) {
      return nullptr;
    }
    if (errno != EINTR) {
      fail_errno("reach the daemon at", path);
    }
  }

  auto link = std::make_unique<Link>(std::move(socket));
  std::string theirs;
  try {
    theirs = read_greeting(*link);
  } catch (const LinkClosed&) {
    return nullptr;  // It was stopping.
  }
  if (theirs != version) {
    fail(ErrorCode::failed,
         "the daemon in {} is version {} and this program is version '{}'; restart the daemon",
         in_quotes(directory), in_quotes(theirs), version);
  }
  return link;
}

}  // namespace driftless::control

#include "api/control/socket.h"

#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <filesystem>

#include "api/control/link.h"
#include "base/fail.h"
#include "platform/system_calls.h"

namespace driftless::control {
namespace {

constexpr std::string_view socket_name = "control.sock";
constexpr std::string_view version = DRIFTLESS_CONTROL_VERSION;

/// An address holds about a hundred bytes, so a longer path goes through `opened`.
Unix::endpoint address_in(const std::string& directory, Descriptor& opened) {
  if (socket_path(directory).size() < sizeof(sockaddr_un::sun_path)) {
    return socket_path(directory);
  }
  opened = platform::open_for_lookup(directory);
  return socket_path(platform::path_of_descriptor(opened.number()));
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

Unix::acceptor listen_in(asio::io_context& context, const std::string& directory) {
  const std::string path = socket_path(directory);
  Descriptor opened;
  Unix::acceptor listener(context, Unix());
  ::unlink(path.c_str());
  listener.bind(address_in(directory, opened));
  // Nobody can connect before `listen`, so the mode is right from the start.
  std::filesystem::permissions(path, std::filesystem::perms{S_IRUSR | S_IWUSR});
  listener.listen();
  return listener;
}

void greet(Link& link) {
  link.queue(static_cast<std::uint8_t>(version.size()));
  link.write(version);
  link.flush();
}

std::unique_ptr<Link> connect_to(const std::string& directory) {
  std::unique_ptr<Link> link;
  while (!link) {
    try {
      auto context = std::make_unique<asio::io_context>();
      Unix::socket stream(*context);
      Descriptor opened;
      stream.connect(address_in(directory, opened));
      link = std::make_unique<Link>(Socket{std::move(context), std::move(stream)});
    } catch (const std::system_error& error) {
      errno = error.code().value();
      if (errno == ENOENT || errno == ENOTDIR || errno == ECONNREFUSED) {
        return nullptr;
      }
      if (errno != EINTR) {
        fail_errno("reach the daemon at", socket_path(directory));
      }
    }
  }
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

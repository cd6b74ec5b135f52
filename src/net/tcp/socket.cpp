#include "net/tcp/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <system_error>

#include "base/fail.h"

namespace driftless::net {
namespace {

/// Bytes that may wait unsent in the kernel, where nothing can overtake them.
constexpr int unsent_bytes = 64 * kib;
constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

std::string describe(int code) {
  std::string text = std::generic_category().message(code);
  text.front() = static_cast<char>(std::tolower(text.front()));
  return text;
}

[[noreturn]] void fail_socket() { fail(ErrorCode::failed, "{}", describe(errno)); }

bool would_block() { return errno == EAGAIN || errno == EINTR; }

void tune(const Socket& socket) {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, unsent_bytes);
}

[[noreturn]] void fail_listen(const Address& address) {
  const int code = errno;
  const char* advice = "choose another address";
  if (code == EADDRINUSE) {
    advice = "stop the program that has this port, or choose another (port 0 picks a free one)";
  } else if (code == EACCES) {
    advice = "choose a port above 1023";
  } else if (code == EADDRNOTAVAIL) {
    advice = "choose an address of this machine, or 0.0.0.0 for all of them";
  }
  fail(ErrorCode::failed, "cannot listen on {}: {}; {}", address.text(), describe(code), advice);
}

/// The endpoints to try, best first: the next is for a machine that lacks the family.
std::vector<Endpoint> listen_endpoints(const Address& address) {
  if (address.is_wildcard()) {
    return {*Endpoint::numeric({"::", address.port}),
            *Endpoint::numeric({"0.0.0.0", address.port})};
  }
  auto [endpoints, error] = resolve(address);
  if (endpoints.empty()) {
    fail(ErrorCode::failed, "cannot listen on {}: {}; choose an address of this machine",
         address.text(), error);
  }
  std::stable_partition(endpoints.begin(), endpoints.end(),
                        [](const Endpoint& endpoint) { return endpoint.family() == AF_INET; });
  return endpoints;
}

}  // namespace

Socket Socket::connect(Loop& loop, const Endpoint& endpoint) {
  const int fd = ::socket(endpoint.family(), SOCK_STREAM | socket_flags, 0);
  if (fd < 0) {
    fail_socket();
  }
  Socket socket(loop, fd);
  tune(socket);
  if (::connect(fd, endpoint.raw(), endpoint.size) != 0 && errno != EINPROGRESS) {
    fail_socket();
  }
  return socket;
}

Socket Socket::listen(Loop& loop, const Address& address) {
  for (const Endpoint& endpoint : listen_endpoints(address)) {
    const int fd = ::socket(endpoint.family(), SOCK_STREAM | socket_flags, 0);
    if (fd < 0) {
      continue;
    }
    Socket socket(loop, fd);
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    if (endpoint.family() == AF_INET6) {
      set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    }
    if (::bind(fd, endpoint.raw(), endpoint.size) != 0 || ::listen(fd, SOMAXCONN) != 0) {
      fail_listen(address);
    }
    return socket;
  }
  fail_listen(address);
}

std::optional<Socket> Socket::accept(Loop& loop, Endpoint& from) {
  const int accepted = ::accept4(fd(), from.raw(), &from.size, socket_flags);
  if (accepted < 0) {
    if (would_block() || errno == ECONNABORTED) {
      return std::nullopt;
    }
    fail_socket();
  }
  Socket socket(loop, accepted);
  tune(socket);
  return socket;
}

ByteView Socket::read(std::span<char> buffer) { return receive(buffer, 0); }
ByteView Socket::peek(std::span<char> buffer) { return receive(buffer, MSG_PEEK); }

ByteView Socket::receive(std::span<char> buffer, int flags) {
  const ssize_t size = ::recv(fd(), buffer.data(), buffer.size(), flags);
  if (size == 0) {
    fail(ErrorCode::failed, "the peer closed the connection");
  }
  if (size < 0 && !would_block()) {
    fail_socket();
  }
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

std::size_t Socket::write(ByteView bytes) {
  const ssize_t size = ::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0 && !would_block()) {
    fail_socket();
  }
  return static_cast<std::size_t>(std::max<ssize_t>(size, 0));
}

void Socket::finish() { ::shutdown(fd(), SHUT_WR); }

Address Socket::local_address() const {
  Endpoint endpoint;
  ::getsockname(fd(), endpoint.raw(), &endpoint.size);
  return endpoint.address();
}

}  // namespace driftless::net

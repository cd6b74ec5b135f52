#include "api/control/server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <list>
#include <system_error>
#include <thread>
#include <vector>

#include "api/control/responder.h"
#include "api/control/socket.h"
#include "base/fail.h"
#include "base/log.h"

namespace driftless::control {

/// Gives each connection a thread. That thread is busy in the node during a call, so this one
/// watches for callers that have gone and cancels their calls.
class Server::Acceptor {
 public:
  Acceptor(api::Service& service, const std::string& directory)
      : service_(service),
        path_(socket_path(directory)),
        wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!wake_) {
      fail_errno("listen for commands at", path_);
    }
    listener_ = listen_in(directory);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

 private:
  struct Connection {
    explicit Connection(Descriptor socket) : link(std::move(socket)) {}

    Link link;
    std::atomic<bool> finished = false;
    std::jthread thread;
  };

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { wake(); });
    while (!stop.stop_requested()) {
      watch();
      connections_.remove_if([](const Connection& each) { return each.finished.load(); });
    }
    ::unlink(path_.c_str());
    listener_ = Descriptor();
    for (Connection& connection : connections_) {
      cancel(connection);
    }
    connections_.clear();
  }

  /// Waits until something happens, and deals with it.
  void watch() {
    std::vector<pollfd> watched;
    for (Connection& connection : connections_) {
      const bool cancelled = connection.thread.get_stop_token().stop_requested();
      watched.push_back({.fd = cancelled ? -1 : connection.link.descriptor(), .events = POLLRDHUP});
    }
    watched.push_back({.fd = wake_.number(), .events = POLLIN});
    watched.push_back({.fd = listener_.number(), .events = POLLIN});
    ::poll(watched.data(), watched.size(), -1);

    eventfd_t wakes = 0;
    ::eventfd_read(wake_.number(), &wakes);
    auto outcome = watched.begin();
    for (Connection& connection : connections_) {
      if ((outcome++)->revents != 0) {
        cancel(connection);
      }
    }
    if (watched.back().revents != 0) {
      accept();
    }
  }

  void accept() {
    Descriptor socket(::accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) {
      if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        back_off(std::generic_category().message(errno));
      }
      return;
    }
    Connection& connection = connections_.emplace_back(std::move(socket));
    try {
      connection.thread = std::jthread([this, &connection](const std::stop_token& stop) {
        respond(connection.link, service_, stop);
        connection.finished = true;
        wake();
      });
    } catch (const std::system_error& error) {
      connections_.pop_back();
      back_off(error.what());
    }
  }

  /// Out of descriptors or threads. The caller is still waiting, so trying at once would spin.
  static void back_off(std::string_view reason) {
    log::warn("cannot take a command: {}", reason);
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }

  static void cancel(Connection& connection) {
    connection.link.shut_down();
    connection.thread.request_stop();
  }

  void wake() const { ::eventfd_write(wake_.number(), 1); }

  api::Service& service_;
  std::string path_;
  Descriptor wake_;
  Descriptor listener_;
  std::list<Connection> connections_;
  std::jthread thread_;
};

Server::Server(api::Service& service, const std::string& directory)
    : acceptor_(std::make_unique<Acceptor>(service, directory)) {}

Server::~Server() = default;

}  // namespace driftless::control

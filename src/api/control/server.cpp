#include "api/control/server.h"

#include <asio/post.hpp>
#include <cerrno>
#include <map>
#include <system_error>
#include <thread>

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
        listener_(listen_in(context_, directory)) {
    accept();
    thread_ = std::jthread([this] { context_.run(); });
  }

  ~Acceptor() {
    context_.stop();
    thread_.join();
    ::unlink(path_.c_str());
    std::error_code ignored;
    std::ignore = listener_.close(ignored);
    for (auto& [number, connection] : connections_) {
      cancel(connection);
    }
  }

 private:
  struct Connection {
    explicit Connection(Socket socket) : link(std::move(socket)) {}

    Link link;
    std::jthread thread;
  };

  void accept() {
    listener_.async_accept([this](const std::error_code& error, Unix::socket stream) {
      error ? back_off(error.message()) : serve(++accepted_, std::move(stream));
      accept();
    });
  }

  void serve(std::uint64_t number, Unix::socket stream) {
    Connection& connection =
        connections_.try_emplace(number, Socket{.stream = std::move(stream)}).first->second;
    // Asio counts a hang-up as an error, and reports it even while there are unread bytes.
    connection.link.socket().stream.async_wait(
        Unix::socket::wait_error, [this, number](const std::error_code&) {
          if (const auto found = connections_.find(number); found != connections_.end()) {
            cancel(found->second);
          }
        });
    try {
      connection.thread = std::jthread([this, number, &connection](const std::stop_token& stop) {
        respond(connection.link, service_, stop);
        asio::post(context_, [this, number] { connections_.erase(number); });
      });
    } catch (const std::system_error& error) {
      connections_.erase(number);
      back_off(error.what());
    }
  }

  /// Descriptors or threads have run out. The caller still waits, so trying at once would spin.
  static void back_off(std::string_view reason) {
    log::warn("cannot take a command: {}", reason);
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }

  static void cancel(Connection& connection) {
    connection.link.shut_down();
    connection.thread.request_stop();
  }

  api::Service& service_;
  std::string path_;
  asio::io_context context_;
  Unix::acceptor listener_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, Connection> connections_;
  std::jthread thread_;
};

Server::Server(api::Service& service, const std::string& directory) try
    : acceptor_(std::make_unique<Acceptor>(service, directory)) {
} catch (const std::system_error& error) {
  errno = error.code().value();
  fail_errno("listen for commands at", socket_path(directory));
}

Server::~Server() = default;

}  // namespace driftless::control

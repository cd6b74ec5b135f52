// One connection to the control socket. It carries one call at a time; to cancel, close it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "api/operations/marshal.h"
#include "driftless/error.h"

namespace driftless::control {

// A client sends the operation's name, the space, the timeout in milliseconds if there is one,
// whether it has each of the three callbacks of `CallOptions`, and the request.

/// What a server says during a call, and what follows it. The first two end the call.
enum class Reply : std::uint8_t {
  result,    ///< The operation's reply.
  error,     ///< The code and the message.
  progress,  ///< A `Progress`.
  content,   ///< Bytes for the sink.
  pull,      ///< Nothing. The client answers with bytes from its source.
};

/// The other end has gone, or this one was shut down.
struct LinkClosed : Error {
  LinkClosed() : Error(ErrorCode::cancelled, "the caller has gone") {}
};

struct Socket;

/// Values go through a small buffer straight to and from the socket, so a large argument is never
/// in memory twice, and a reader that stops holds the writer back.
class Link final : public api::ByteStream {
 public:
  explicit Link(Socket socket);
  ~Link() override;

  /// Sends the values by the next `flush` at the latest.
  template <class... Values>
  void queue(const Values&... values) {
    api::Marshaller{*this}(values...);
  }
  template <class... Values>
  void send(const Values&... values) {
    queue(values...);
    flush();
  }
  template <class Value>
  Value receive() {
    return api::Unmarshaller{*this}.next<Value>();
  }

  void write(std::string_view bytes) override;
  void flush();
  void read(char* buffer, std::size_t size) override;

  /// Makes both ends throw `LinkClosed`. Unlike the rest, any thread may call it.
  void shut_down() const;
  [[nodiscard]] Socket& socket() const { return *socket_; }

 private:
  void send_all(std::string_view bytes) const;
  std::size_t receive_some(char* buffer, std::size_t capacity) const;

  std::unique_ptr<Socket> socket_;
  std::string outgoing_;
  std::string incoming_;
  std::string_view unread_;  ///< The end of what is in `incoming_`.
};

/// Sends the server's first message, which names its version.
void greet(Link& link);
/// Returns null if nobody listens. Throws if the server is of another version.
std::unique_ptr<Link> connect_to(const std::string& directory);

}  // namespace driftless::control

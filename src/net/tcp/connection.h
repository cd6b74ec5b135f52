// An established connection: frames in both directions, keep-alives, and an orderly end.
#pragma once

#include <optional>
#include <string>

#include "net/inbox.h"
#include "net/tcp/framing.h"
#include "net/tcp/handshake.h"

namespace driftless::net {

/// Reports `Connected`, then `Received` and `Drained`, then `Closed`. Once it has no more use for
/// its socket it posts `gone` to the loop.
class Connection {
 public:
  /// It must not call the connection. What it makes of the events goes in the inbox.
  using Report = std::function<void(std::vector<WireEvent>)>;

  Connection(Transport& transport, Inbox& inbox, ConnectionId id, SecureStream stream,
             Report report, Task gone);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Queues a frame for the next `flush`.
  void send(Bytes frame, bool bulk);
  void flush();
  /// Sends what is queued and not bulk, for a second at most.
  void close();
  /// Ends the connection at once.
  void abort(std::string reason);

  /// Sends a keep-alive if one would be overdue after `until_next`, and notices a dead peer.
  void check_keep_alive(Duration until_next);
  /// Reads on, if a full inbox had stopped that.
  void inbox_emptied();
  /// Stops waiting for the previous limits.
  void limits_changed();

  [[nodiscard]] bool is_closing() const { return state_ == State::closing; }
  [[nodiscard]] Address local_address() const { return socket_.local_address(); }

 private:
  enum class State : std::uint8_t { open, closing, gone };
  /// What keeps one direction from going on.
  enum class Wait : std::uint8_t { nothing, socket, limit, inbox };

  void read();
  bool deliver();
  void write();
  std::size_t encrypt_some();
  bool write_output();
  void write_later();
  void report_closed(std::string reason);
  void send_last_bytes();
  void await_peer_close();
  void leave();

  Transport& transport_;
  Inbox& inbox_;
  ConnectionId id_;
  Report report_;
  Task gone_;
  Socket socket_;
  Tls tls_;
  State state_ = State::open;

  std::size_t most_in_inbox_;
  FrameReader reader_;
  Wait read_wait_ = Wait::nothing;
  Instant read_from_;  ///< When the download limit allows the next read.
  Timer read_timer_;
  Duration last_heard_;

  FrameWriter writer_;
  Wait write_wait_ = Wait::nothing;
  Instant write_from_;  ///< When the upload limit allows the next write.
  Timer write_timer_;
  Duration last_said_;
  LinkGauge gauge_;
  std::optional<Instant> blocked_since_;  ///< When the socket last refused bytes.
  bool write_failed_ = false;
};

}  // namespace driftless::net

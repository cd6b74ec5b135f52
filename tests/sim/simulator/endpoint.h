#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "net/channels/multiplexer.h"
#include "sim/simulator/timeline.h"

namespace driftless::sim {

/// What a process has between its engine and the network: the product's multiplexer, driven as the
/// network's thread drives it. Frames that a test adds, changes or drops here are hidden from the
/// engine's count of what has drained.
class Endpoint : public std::enable_shared_from_this<Endpoint> {
 public:
  Endpoint(Timeline& timeline, std::size_t peer_channels, std::function<void(WireEvent)> to_engine,
           std::function<void(WireAction)> to_network);

  void perform(WireAction action);
  /// Sends a frame, unless it is empty, in place of `size` bytes that the engine has sent.
  void send(Send send, std::size_t size);
  void handle(WireEvent event);
  /// Passes on the last actions. The engine hears nothing more.
  void stop();

  /// Returns the ids that the engine has connected and not closed.
  [[nodiscard]] std::vector<ConnectionId> open_ids() const;
  /// Returns `never` unless the id is one of those.
  [[nodiscard]] Instant opened_at(ConnectionId id) const;
  [[nodiscard]] std::uint64_t unsent(ConnectionId id) const { return open_.at(id).unsent; }
  [[nodiscard]] ConnectionId carrier_of(ConnectionId id) const {
    return multiplexer_.carrier_of(id);
  }

 private:
  struct Open {
    Instant opened;
    std::uint64_t unsent = 0;  ///< As the engine counts.
    std::uint64_t queued = 0;  ///< As the multiplexer counts.
    Drained last;
  };

  void flush_soon();
  void flush();
  void deliver(WireEvent event);
  void report_drained(ConnectionId id);

  Timeline& timeline_;
  std::function<void(WireEvent)> to_engine_;
  std::function<void(WireAction)> to_network_;
  net::Multiplexer multiplexer_;
  std::map<ConnectionId, Open> open_;
  bool flush_due_ = false;
  bool stopped_ = false;
};

}  // namespace driftless::sim

#pragma once

#include <array>
#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>

#include "net/channels/packet.h"
#include "net/channels/routes.h"
#include "net/channels/send_window.h"

namespace driftless::net {

/// One connection of protocol 2, and its channels. It gives the network only a little at a time,
/// and lets the channels take turns. It closes when its last channel does.
class SharedConnection {
 public:
  /// An accepted connection starts with its first channel, so that the engine can limit the
  /// strangers who say nothing.
  SharedConnection(Routes& routes, Connected connected, Instant now);
  SharedConnection(const SharedConnection&) = delete;
  SharedConnection& operator=(const SharedConnection&) = delete;

  // These four take the engine's ids.
  void open(const Dial& dial);
  void send(Send send);
  void close(ConnectionId id);
  void consumed(ConnectionId id, std::size_t bytes);

  void receive(Received received, Instant now);
  void drained(const Drained& drained);
  /// Ends every channel with this event. The connection is then of no more use.
  void end(const Closed& closed);
  /// Closes the connection, and has both sides dial its channels again.
  void retire();
  /// Opens the channels and sends the frames that there is room for.
  void flush(Instant now);

  /// Notes that dialling `address` leads to the same process as this connection does.
  void add_address(const std::string& address) { addresses_.insert(address); }
  [[nodiscard]] const std::set<std::string>& addresses() const { return addresses_; }

  [[nodiscard]] const Connected& connected() const { return connected_; }
  [[nodiscard]] Instant opened_at() const { return opened_at_; }
  [[nodiscard]] bool has_ended() const { return ended_; }
  /// Whether its dialler has kept it. The dialler drops a connection that it turns out not to need.
  [[nodiscard]] bool is_kept() const { return !ended_ && (heard_ || was_dialled(connected_.id)); }
  /// Whether the peer has long owed an answer and sent nothing, so that it may have gone.
  [[nodiscard]] bool seems_dead(Instant now) const;

 private:
  struct Channel {
    ConnectionId id = 0;
    /// The urgent frames come first. Lists take no memory while the channel is idle.
    std::array<std::list<Bytes>, 2> queues;
    std::size_t unread = 0;      ///< What it has sent and has not had credit for.
    std::size_t uncredited = 0;  ///< What the engine has taken and the peer has not been told of.
    std::size_t unsent = 0;      ///< What the engine has given it and has not seen drained.
    bool spoke = false;
    bool heard = false;
    Traffic traffic;
  };
  /// A packet that the network has not yet reported as drained.
  struct Written {
    ChannelNumber channel = 0;
    std::size_t bytes = 0;
    std::size_t frame_bytes = 0;
  };
  /// The channels whose next frames are of one size class, and the one that was served last.
  struct Turns {
    std::set<ChannelNumber> ready;
    ChannelNumber last = 0;
  };

  [[nodiscard]] bool is_own(ChannelNumber number) const;
  Channel* find(ChannelNumber number);
  void add(ChannelNumber number, ConnectionId id, std::string address);
  void remove(ChannelNumber number, Closed closed);
  void open_waiting(Instant now);

  void dispatch(Packet packet, Instant now);
  void accept(ChannelNumber number);
  void deliver(Packet packet);
  void receive_credit(const Packet& packet, Instant now);
  void receive_close(const Packet& packet);
  void abort(std::string reason);

  void schedule(ChannelNumber number, const Channel& channel);
  Turns* next_turns();
  void write_next(ChannelNumber number, Channel& channel);
  void write(Packet packet, bool bulk = false);

  Routes& routes_;
  Connected connected_;
  Instant opened_at_;
  std::set<std::string> addresses_;
  bool heard_ = false;
  bool ended_ = false;

  std::map<ChannelNumber, Channel> channels_;
  std::map<ConnectionId, ChannelNumber> numbers_;
  std::map<ConnectionId, std::string> waiting_;  ///< Dials, and the addresses to report for them.
  ChannelNumber next_number_;
  std::size_t opening_ = 0;
  Instant awaiting_since_ = never;
  std::size_t accepted_ = 0;
  std::size_t answered_ = 0;  ///< Channels on which this side has spoken.
  std::size_t refusals_ = 0;  ///< Channels that were closed while none was answered.

  Turns small_turns_;
  Turns large_turns_;
  std::size_t busy_ = 0;  ///< Channels that have unsent bytes.
  std::deque<Written> written_;
  std::size_t written_bytes_ = 0;
  std::size_t drained_bytes_ = 0;  ///< Of `written_bytes_`.
  SendWindow window_;
  Instant flushed_at_;
  std::uint64_t unreported_ = 0;

  Traffic traffic_;
  Traffic counted_;  ///< The part of `traffic_` that channels have been charged for.
};

}  // namespace driftless::net

#pragma once

#include <cstdint>
#include <string_view>

#include "base/limits.h"
#include "sync/output.h"
#include "wire.pb.h"

namespace driftless {

/// Throws `corrupt` for a peer that has broken the protocol, which ends its session.
void expect(bool holds, std::string_view complaint);

/// A connection, or one channel of it, as a session sees it: frames, and how far the link is behind
/// with them.
///
/// Nothing that a peer asks for is made until there is room to send it, so a slow reader costs
/// a place in the feed and not a queue. Each kind of traffic has more room than the one below it,
/// so that content never holds up entries, nor a large blob a small one.
class Channel {
 public:
  Channel(Outbox& outbox, ConnectionId id) : outbox_(outbox), id_(id) {}

  [[nodiscard]] ConnectionId id() const { return id_; }
  [[nodiscard]] Outbox& outbox() const { return outbox_; }

  void send(wire::Frame& frame);
  wire::Frame receive(const Received& received);
  void drained(const Drained& drained);

  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool has_room_for_blobs() const;
  [[nodiscard]] bool has_room_for_slices() const;
  /// Returns how much to put in a frame. It starts small, so that a slow link shows progress early
  /// and one that keeps being cut still gets some frames through.
  [[nodiscard]] std::size_t frame_budget() const;

  /// Makes frames carry their round.
  void count_rounds(std::uint32_t received = 0) {
    count_rounds_ = true;
    highest_round_ = received;
  }
  [[nodiscard]] std::uint64_t rounds() const { return highest_round_; }
  /// These count the frames that may give the receiver work. A visit ends when both sides agree.
  [[nodiscard]] std::uint64_t counted_sent() const { return counted_sent_; }
  [[nodiscard]] std::uint64_t counted_received() const { return counted_received_; }

  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  void set_traffic(const Traffic& traffic) { traffic_ = traffic; }

 private:
  Outbox& outbox_;
  ConnectionId id_;
  std::uint64_t sent_bytes_ = 0;
  std::uint64_t drained_bytes_ = 0;
  std::size_t queue_limit_ = limits::unsent_bytes;
  std::uint64_t counted_sent_ = 0;
  std::uint64_t counted_received_ = 0;
  bool count_rounds_ = false;
  std::uint32_t highest_round_ = 0;
  Traffic traffic_;
};

}  // namespace driftless

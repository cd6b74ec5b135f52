// In protocol 2, each frame of a connection is a packet: a body, and then a trailer that names a
// channel. The trailer comes last so that neither side has to move the body.
#pragma once

#include <cstdint>

#include "base/bytes.h"

namespace driftless::net {

/// The side that dialled the connection gives its channels odd numbers, and the other even ones.
/// Zero stands for the connection itself.
using ChannelNumber = std::uint64_t;

/// A trailer is one varint.
constexpr std::size_t longest_trailer_bytes = 10;

struct Packet {
  enum class Kind : std::uint8_t {
    data,    ///< The body is a frame of the channel's session.
    open,    ///< The same, for the frame that opens the channel.
    credit,  ///< The body counts the bytes that have been read since the last such packet.
    close,   ///< The body is empty, or else it is the limit for which the channel is refused.
  };

  Kind kind = Kind::data;
  ChannelNumber channel = 0;
  Bytes body;

  /// Makes a packet whose body is one number.
  static Packet with_number(Kind kind, ChannelNumber channel, std::uint64_t number);
  /// These two throw `corrupt`.
  static Packet decode(Bytes frame);
  [[nodiscard]] std::uint64_t number() const;

  Bytes encode() &&;
};

}  // namespace driftless::net

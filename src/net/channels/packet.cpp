#include "net/channels/packet.h"

#include <algorithm>

#include "base/codec.h"
#include "base/limits.h"

namespace driftless::net {
namespace {

constexpr unsigned kind_bits = 2;

}  // namespace

Packet Packet::with_number(Kind kind, ChannelNumber channel, std::uint64_t number) {
  return {kind, channel, Encoder().varint(number).take()};
}

Packet Packet::decode(Bytes frame) {
  const auto most = static_cast<std::ptrdiff_t>(std::min(frame.size(), longest_trailer_bytes));
  const Bytes end(frame.rbegin(), frame.rbegin() + most);
  Decoder in(end, "packet");
  const std::uint64_t trailer = in.varint();
  frame.resize(frame.size() - end.size() + in.rest().size());
  Packet packet{static_cast<Kind>(trailer % (1U << kind_bits)), trailer >> kind_bits,
                std::move(frame)};
  if (packet.kind == Kind::data || packet.kind == Kind::open) {
    if (packet.channel == 0) {
      in.refuse("its frame is for no channel");
    }
    if (packet.body.empty() || packet.body.size() > limits::frame_bytes) {
      in.refuse("its frame is empty or too long");
    }
  }
  return packet;
}

std::uint64_t Packet::number() const {
  Decoder in(body, "packet");
  const std::uint64_t value = in.varint();
  in.finish();
  return value;
}

Bytes Packet::encode() && {
  const Bytes trailer = Encoder().varint(channel << kind_bits | static_cast<unsigned>(kind)).take();
  body.append(trailer.rbegin(), trailer.rend());
  return std::move(body);
}

}  // namespace driftless::net

// A multiplexer meets any run of packets from a peer, between any calls of its own engine. It must
// not throw, and the engine must see what sync/wire_events.h promises.
#include <map>

#include "base/codec.h"
#include "base/fail.h"
#include "base/limits.h"
#include "fuzz/target.h"
#include "net/channels/multiplexer.h"

namespace driftless::fuzz {
namespace {

/// Each step of the input is one of these, and then bytes with their length.
enum class Step : std::uint8_t { receive, drain, dial, send, send_large, close, count };

class ChannelRun {
 public:
  ChannelRun() {
    multiplexer_.set_peer_channels(4);
    multiplexer_.handle(Connected{.id = carrier, .version = 2}, now_);
    flush();
  }

  void take(Step step, ByteView bytes) {
    const auto picked = unsent_.lower_bound(bytes.size());
    if (step == Step::receive) {
      multiplexer_.handle(Received{carrier, Bytes(bytes)}, now_);
    } else if (step == Step::drain) {
      multiplexer_.handle(Drained{carrier, std::exchange(queued_, 0)}, now_);
    } else if (step == Step::dial) {
      multiplexer_.perform(Dial{.id = last_dial_ += 2, .expect = NodeId()}, now_);
    } else if (picked != unsent_.end() && step == Step::close) {
      multiplexer_.perform(Close{picked->first}, now_);
    } else if (picked != unsent_.end()) {
      const bool large = step == Step::send_large;
      const Bytes frame(large ? limits::small_blob_bytes : 1, 'x');
      picked->second += frame.size();
      multiplexer_.perform(Send{picked->first, frame, large}, now_);
    }
    now_ += std::chrono::milliseconds(bytes.size());
    flush();
  }

  void finish() {
    multiplexer_.handle(Closed{carrier}, now_);
    flush();
    invariant(unsent_.empty(), "every channel closes with its connection");
  }

 private:
  static constexpr ConnectionId carrier = 1;

  void flush() {
    multiplexer_.flush(now_);
    for (const WireAction& action : multiplexer_.take_actions()) {
      const auto* send = std::get_if<Send>(&action);
      queued_ += send != nullptr ? send->frame.size() : 0;
    }
    for (const WireEvent& event : multiplexer_.take_events()) {
      std::visit([this](const auto& each) { check(each); }, event);
    }
  }

  void check(const Connected& event) {
    invariant(unsent_.emplace(event.id, 0).second, "a channel connects once");
  }
  void check(const Received& event) {
    invariant(unsent_.contains(event.id) && !event.frame.empty(), "a frame is on an open channel");
    multiplexer_.consumed(event.id, event.frame.size());
  }
  void check(const Drained& event) {
    invariant(event.bytes <= unsent_.at(event.id), "only what was sent drains");
    unsent_[event.id] -= event.bytes;
  }
  void check(const Closed& event) {
    invariant(unsent_.erase(event.id) > 0 || was_dialled(event.id), "what closes was open");
  }

  net::Multiplexer multiplexer_;
  std::map<ConnectionId, std::size_t> unsent_;  ///< For each open channel.
  std::size_t queued_ = 0;
  ConnectionId last_dial_ = 0;
  Instant now_;
};

void run_channels(ByteView input) {
  ChannelRun run;
  for (Decoder in(input, "input"); !in.done();) {
    const auto step = static_cast<Step>(in.byte() % static_cast<unsigned>(Step::count));
    run.take(step, in.sized());
  }
  run.finish();
}

std::vector<Bytes> channel_seeds() {
  using net::Packet;
  Encoder seed;
  const auto add = [&](Step step, ByteView bytes = {}) {
    seed.byte(static_cast<std::uint8_t>(step)).sized(bytes);
  };
  add(Step::receive, Packet{Packet::Kind::open, 1, "knock"}.encode());
  add(Step::receive, Packet{Packet::Kind::open, 3, "knock"}.encode());
  for (const Step step : {Step::dial, Step::send, Step::send_large, Step::drain}) {
    add(step);
  }
  add(Step::receive, Packet{Packet::Kind::data, 2, "welcome"}.encode());
  add(Step::receive, Packet::with_number(Packet::Kind::credit, 2, 100).encode());
  add(Step::receive, Packet::with_number(Packet::Kind::credit, 0, 65537).encode());
  add(Step::receive, Packet{Packet::Kind::close, 3}.encode());
  add(Step::close);
  return {seed.take()};
}

}  // namespace

Target channel_target() { return {"channels", run_channels, channel_seeds}; }

}  // namespace driftless::fuzz

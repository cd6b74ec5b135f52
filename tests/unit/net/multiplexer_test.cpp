// Two multiplexers, joined by queues that the test empties when it likes.
#include "net/channels/multiplexer.h"

#include <gtest/gtest.h>

#include <deque>

#include "base/limits.h"
#include "base/text/text_encoding.h"

namespace driftless::net {
namespace {

using namespace std::chrono_literals;
using Kind = Packet::Kind;

constexpr std::size_t slice_bytes = 128 * kib;

struct Side {
  explicit Side(char name) : node(NodeId::from_bytes(Bytes(NodeId::size, name))) {}

  /// Removes and returns the events of one kind that the engine has been given.
  template <class Event>
  std::vector<Event> take() {
    std::vector<Event> taken;
    std::erase_if(events, [&](WireEvent& event) {
      if (auto* wanted = std::get_if<Event>(&event)) {
        taken.push_back(std::move(*wanted));
      }
      return std::holds_alternative<Event>(event);
    });
    return taken;
  }

  NodeId node;
  std::uint64_t instance = 1;
  Multiplexer multiplexer;
  std::vector<WireEvent> events;
  std::set<ConnectionId> stalled;  ///< The engine takes nothing from these.
  std::deque<WireAction> outgoing;
  std::map<ConnectionId, ConnectionId> far_ends;
  ConnectionId last_accepted = 1;
  std::size_t dials = 0;
};

class Channels : public testing::Test {
 protected:
  void collect() {
    for (Side* side : {&a, &b}) {
      side->multiplexer.flush(now);
      std::ranges::move(side->multiplexer.take_actions(), std::back_inserter(side->outgoing));
      for (WireEvent& event : side->multiplexer.take_events()) {
        const auto* received = std::get_if<Received>(&event);
        if (received != nullptr && !side->stalled.contains(received->id)) {
          side->multiplexer.consumed(received->id, received->frame.size());
        }
        side->events.push_back(std::move(event));
      }
    }
  }

  void connect(Side& from, Side& to, const Dial& dial) {
    ++from.dials;
    const ConnectionId accepted = to.last_accepted += 2;
    from.far_ends[dial.id] = accepted;
    to.far_ends[accepted] = dial.id;
    const Digest binding = blake3(std::to_string(++connections));
    const bool relayed = dial.circuit.has_value();
    from.multiplexer.handle(
        Connected{dial.id, to.node, binding, dial.addresses.at(0), relayed, version, to.instance},
        now);
    arrivals.emplace_back(
        &to, Connected{accepted, from.node, binding, "port", relayed, version, from.instance});
  }

  /// Carries out the oldest action that one side has given the network.
  void step(Side& from, Side& to) {
    if (from.outgoing.empty()) {
      return;
    }
    WireAction action = std::move(from.outgoing.front());
    from.outgoing.pop_front();
    if (const auto* dial = std::get_if<Dial>(&action)) {
      connect(from, to, *dial);
    } else if (auto* send = std::get_if<Send>(&action); send && from.far_ends.contains(send->id)) {
      from.multiplexer.handle(Drained{send->id, send->frame.size()}, now);
      arrivals.emplace_back(&to, Received{from.far_ends.at(send->id), std::move(send->frame)});
    } else if (const auto* close = std::get_if<Close>(&action)) {
      if (const auto ends = from.far_ends.extract(close->id)) {
        from.multiplexer.handle(Closed{close->id}, now);
        arrivals.emplace_back(&to, Closed{ends.mapped(), "reset"});
        to.far_ends.erase(ends.mapped());
      }
    }
  }

  void settle() {
    collect();
    for (collect(); !a.outgoing.empty() || !b.outgoing.empty(); collect()) {
      step(a, b);
      step(b, a);
      for (auto& [side, event] : std::exchange(arrivals, {})) {
        side->multiplexer.handle(std::move(event), now);
      }
      collect();
    }
  }

  void perform(Side& side, WireAction action) { side.multiplexer.perform(std::move(action), now); }

  /// Opens a channel and has it answered. Returns its id on the other side.
  ConnectionId open(Side& from, Side& to, const Dial& dial) {
    perform(from, dial);
    settle();
    perform(from, Send{dial.id, "knock"});
    settle();
    const ConnectionId id = to.take<Received>().at(0).id;
    perform(to, Send{id, "welcome"});
    settle();
    from.take<Received>();
    return id;
  }
  ConnectionId open(ConnectionId id) { return open(a, b, Dial{id, {"b:1"}}); }

  /// Has `b` read these bytes on the first connection that it accepted.
  void inject(Bytes frame) {
    b.multiplexer.handle(Received{3, std::move(frame)}, now);
    collect();
  }

  Side a{'a'};
  Side b{'b'};
  unsigned version = 2;
  Instant now{1h};
  int connections = 0;
  std::vector<std::pair<Side*, WireEvent>> arrivals;
};

std::size_t bytes_of(const std::vector<Received>& frames) {
  std::size_t total = 0;
  for (const Received& received : frames) {
    total += received.frame.size();
  }
  return total;
}

TEST(GoldenPackets, EndWithAVarintThatIsReadBackwards) {
  EXPECT_EQ(to_hex(Packet{Kind::open, 1, "hi"}.encode()), "686905");
  EXPECT_EQ(to_hex(Packet{Kind::data, 100, "hi"}.encode()), "68690390");
  EXPECT_EQ(to_hex(Packet::with_number(Kind::credit, 2, 300).encode()), "ac020a");
  EXPECT_EQ(to_hex(Packet{Kind::close, 0}.encode()), "03");

  const Packet packet = Packet::decode("hi\x03\x90");
  EXPECT_TRUE(packet.kind == Kind::data && packet.channel == 100 && packet.body == "hi");
}

TEST_F(Channels, ShareOneConnectionWhicheverSideDialsAndHaveTheirOwnSecrets) {
  open(2);
  open(4);
  open(b, a, Dial{2, {"a:1"}, a.node});
  EXPECT_EQ(a.dials + b.dials, 1);

  const auto here = a.take<Connected>();
  const auto there = b.take<Connected>();
  std::set<Digest> bindings;
  for (std::size_t i = 0; i < 3; ++i) {
    EXPECT_EQ(here.at(i).binding, there.at(i).binding);
    EXPECT_EQ(here[i].shared_binding, there[0].shared_binding);
    EXPECT_TRUE(here[i].is_outbound() && !there[i].is_outbound());
    bindings.insert(here[i].binding);
  }
  EXPECT_EQ(bindings.size(), 3);
}

TEST_F(Channels, ManyDialsAtOnceMakeOneAndOpenInSteps) {
  for (ConnectionId id = 2; id <= 2000; id += 2) {
    perform(a, Dial{id, {"b:1"}});
  }
  settle();
  EXPECT_EQ(a.dials, 1);
  EXPECT_EQ(a.take<Connected>().size(), limits::opening_channels);
  perform(a, Close{2});
  settle();
  EXPECT_EQ(a.take<Connected>().size(), 1);
}

TEST_F(Channels, APeerOfProtocolOneGetsAConnectionForEachAndBareFrames) {
  version = 1;
  perform(a, Dial{2, {"b:1"}});
  perform(a, Dial{4, {"b:1"}});
  settle();
  EXPECT_EQ(a.dials, 2);
  EXPECT_FALSE(a.take<Connected>().at(1).shared_binding);
  perform(a, Send{4, "frame"});
  collect();
  EXPECT_EQ(std::get<Send>(a.outgoing.at(0)).frame, "frame");
}

TEST_F(Channels, TheLastFramesArriveAndTheConnectionClosesWithItsLastChannel) {
  open(2);
  const ConnectionId second = open(4);
  perform(a, Send{4, "goodbye"});
  perform(a, Close{4});
  settle();
  EXPECT_EQ(b.take<Received>().at(0).frame, "goodbye");
  EXPECT_EQ(b.take<Closed>().at(0).id, second);
  EXPECT_EQ(a.far_ends.size(), 1);
  perform(a, Close{2});
  settle();
  EXPECT_TRUE(a.far_ends.empty());
}

TEST_F(Channels, ANewAddressOfTheSameProcessDisturbsNothingAndIsRemembered) {
  open(2);
  open(b, a, Dial{2, {"a:1"}});
  open(b, a, Dial{4, {"a:1"}});
  EXPECT_EQ(b.dials, 1);
  EXPECT_EQ(a.far_ends.size(), 1);
  EXPECT_TRUE(b.take<Closed>().empty());
}

TEST_F(Channels, AnotherProcessWithTheSameKeyKeepsItsOwnConnection) {
  open(2);
  ++b.instance;
  open(a, b, Dial{4, {"copy:1"}});
  EXPECT_EQ(a.take<Connected>().at(1).address, "copy:1");
}

TEST_F(Channels, OfTwoConnectionsMadeAtOnceOneStaysAndTheOthersChannelsDialAgain) {
  perform(a, Dial{2, {"b:1"}});
  perform(b, Dial{2, {"a:1"}});
  settle();
  perform(a, Send{2, "knock"});
  perform(b, Send{2, "knock"});
  settle();
  EXPECT_EQ(a.far_ends.size(), 1);
  for (Side* side : {&a, &b}) {
    const auto closed = side->take<Closed>();
    EXPECT_TRUE(closed.size() == 1 && closed[0].again);
  }
  perform(a, Dial{4, {"b:1"}});
  perform(b, Dial{4, {"a:1"}});
  settle();
  EXPECT_EQ(a.dials + b.dials, 2);
}

TEST_F(Channels, ADirectConnectionReplacesARelayedOne) {
  open(a, b, Dial{2, {"relay:1"}, b.node, Digest()});
  open(a, b, Dial{4, {"b:1"}, b.node});
  EXPECT_EQ(a.dials, 1);
  open(a, b, Dial{.id = 6, .addresses = {"b:1"}, .expect = b.node, .direct = true});
  EXPECT_FALSE(a.take<Connected>().at(2).relayed);
  EXPECT_EQ(a.take<Closed>().size(), 2);
  EXPECT_EQ(a.far_ends.size(), 1);
}

TEST_F(Channels, AConnectionThatLeavesANewChannelUnansweredIsReplaced) {
  open(2);
  perform(a, Dial{4, {"b:1"}});
  settle();
  now += 11s;
  open(6);
  EXPECT_EQ(a.dials, 2);
  EXPECT_EQ(a.far_ends.size(), 1);
}

TEST_F(Channels, AStalledReaderStopsItsOwnChannelOnlyAndLosesNothing) {
  const ConnectionId stalled = open(2);
  open(4);
  b.stalled.insert(stalled);
  for (int i = 0; i < 100; ++i) {
    perform(a, Send{2, Bytes(slice_bytes, 's'), true});
  }
  settle();
  const std::size_t arrived = bytes_of(b.take<Received>());
  EXPECT_EQ(arrived, limits::channel_credit_bytes);
  perform(a, Send{4, Bytes(slice_bytes, 'o'), true});
  settle();
  EXPECT_EQ(bytes_of(b.take<Received>()), slice_bytes);

  b.stalled.clear();
  b.multiplexer.consumed(stalled, arrived);
  settle();
  EXPECT_EQ(arrived + bytes_of(b.take<Received>()), 100 * slice_bytes);
}

TEST_F(Channels, ASmallFrameWaitsBehindLittleOfAnotherChannel) {
  open(2);
  open(4);
  for (int i = 0; i < 16; ++i) {
    perform(a, Send{2, Bytes(slice_bytes, 's')});
  }
  collect();
  perform(a, Send{4, "small"});
  settle();
  EXPECT_EQ(b.take<Received>().at(2).frame, "small");
}

TEST_F(Channels, BusyOnesTakeTurnsAndShareTheMemoryForTheirQueues) {
  constexpr std::size_t count = 64;
  for (ConnectionId id = 2; id <= 2 * count; id += 2) {
    open(id);
  }
  a.take<Drained>();
  for (ConnectionId id = 2; id <= 2 * count; id += 2) {
    perform(a, Send{id, Bytes(slice_bytes, '1')});
    perform(a, Send{id, Bytes(slice_bytes, '2')});
  }
  settle();
  const auto frames = b.take<Received>();
  EXPECT_EQ(frames.size(), 2 * count);
  EXPECT_TRUE(std::ranges::is_sorted(frames, {}, [](const auto& each) { return each.frame[0]; }));
  EXPECT_LE(a.take<Drained>().front().queue_limit, 512 * kib);
}

TEST_F(Channels, OnePastTheLimitIsRefusedWithItsReasonUntilAnotherCloses) {
  b.multiplexer.set_peer_channels(2);
  open(2);
  open(4);
  perform(a, Dial{6, {"b:1"}});
  settle();
  perform(a, Send{6, "knock"});
  settle();
  const Closed closed = a.take<Closed>().at(0);
  EXPECT_TRUE(closed.id == 6 && closed.refused);
  EXPECT_NE(closed.reason.find("limit of 2 channels"), std::string::npos);
  perform(a, Close{2});
  open(8);
  EXPECT_EQ(a.dials, 1);
}

class BadPackets : public Channels, public testing::WithParamInterface<int> {};

const std::vector<Bytes>& bad_packets() {
  static const std::vector<Bytes> packets{
      "\x80",
      Bytes(20, '\xff'),
      Packet{Kind::data, 0, "x"}.encode(),
      Packet{Kind::data, 1}.encode(),
      Packet{Kind::data, 1, Bytes(limits::frame_bytes + 1, 'x')}.encode(),
      Packet{Kind::open, 1, "open twice"}.encode(),
      Packet{Kind::open, 2, "the other side's number"}.encode(),
      Packet{Kind::credit, 1}.encode(),
      Packet::with_number(Kind::credit, 1, 1000).encode(),
      Packet::with_number(Kind::credit, 0, 1000).encode(),
      Packet{Kind::close, 1, "\x80"}.encode()};
  return packets;
}

TEST_P(BadPackets, CloseTheConnectionAndSayWhy) {
  open(2);
  inject(bad_packets().at(static_cast<std::size_t>(GetParam())));
  EXPECT_TRUE(b.take<Closed>().at(0).reason.starts_with("the peer broke the protocol: "));
  EXPECT_TRUE(std::holds_alternative<Close>(b.outgoing.at(0)));
}

INSTANTIATE_TEST_SUITE_P(Each, BadPackets,
                         testing::Range(0, static_cast<int>(bad_packets().size())));

TEST_F(Channels, APeerThatIsRefusedAgainAndAgainLosesItsConnection) {
  perform(a, Dial{2, {"b:1"}});
  settle();
  ChannelNumber number = 3;
  for (; number < 2000 && b.multiplexer.carrier_of(3) != 0; number += 2) {
    inject(Packet{Kind::open, number, "knock"}.encode());
    perform(b, Close{b.take<Received>().at(0).id});
    collect();
  }
  EXPECT_LT(number, 1000);
}

TEST_F(Channels, APeerThatAsksAndNeverReadsLosesItsConnection) {
  const ConnectionId id = open(2);
  b.multiplexer.set_peer_channels(1);
  const Bytes knock = Packet{Kind::open, std::uint64_t{1} << 60U | 1U, "knock"}.encode();
  for (int i = 0; i < 400'000 && b.multiplexer.carrier_of(id) != 0; ++i) {
    b.multiplexer.handle(Received{3, knock}, now);
    if (i % 1000 == 0) {
      b.multiplexer.flush(now);
      b.multiplexer.take_actions();
    }
  }
  collect();
  EXPECT_EQ(b.take<Closed>().at(0).reason, "the peer does not read what it asks for");
}

/// Sends slices over a link as fast as a window allows. Returns the link's queue at the end, and
/// the share of its rate that was used.
std::pair<Duration, double> fill_link(std::uint64_t rate, Duration round_trip) {
  constexpr int slices = 4000;
  const Duration each(slice_bytes * 1'000'000 / rate);
  SendWindow window;
  std::deque<Instant> reports;
  Instant now;
  Instant free_at;
  for (int i = 0; i < slices; ++i) {
    for (; !window.is_open(); reports.pop_front()) {
      now = reports.front();
      window.acknowledged(slice_bytes, now);
    }
    window.sent(slice_bytes, now);
    free_at = std::max(free_at, now) + each;
    reports.push_back(free_at + round_trip);
  }
  return {free_at - now, slices * each * 1.0 / free_at.time_since_epoch()};
}

TEST(SendWindows, KeepALinkBusyAndItsQueueShort) {
  const auto [near_queue, near_share] = fill_link(12'500'000, 1ms);
  EXPECT_LT(near_queue, 50ms);
  EXPECT_GT(near_share, 0.95);
  const auto [far_queue, far_share] = fill_link(50'000'000, 100ms);
  EXPECT_LT(far_queue, 120ms);
  EXPECT_GT(far_share, 0.95);
}

}  // namespace
}  // namespace driftless::net

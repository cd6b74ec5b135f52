// Two or more `Network`s over real loopback sockets.
#include <gtest/gtest.h>

#include <list>

#include "base/limits.h"
#include "driftless/error.h"
#include "net/channels/shared_connection.h"
#include "net/endpoint.h"
#include "unit/net/peer.h"

namespace driftless::test {
namespace {

using std::chrono::milliseconds;

void send_bulk(Peer& peer, ConnectionId id, std::size_t count, const Bytes& frame) {
  peer->perform(std::vector<WireAction>(count, Send{id, frame, true}));
}

TEST(Dialling, BothSidesLearnTheOthersKeyAndShareASecret) {
  Peer a('a');
  Peer b('b');
  a.perform(Dial{2, {b.address()}, id_of('b')});
  const auto dialled = a.next<Connected>();
  const auto accepted = b.next<Connected>();
  EXPECT_EQ(dialled.id, 2);
  EXPECT_FALSE(was_dialled(accepted.id));
  EXPECT_EQ(dialled.peer, id_of('b'));
  EXPECT_EQ(accepted.peer, id_of('a'));
  EXPECT_EQ(dialled.address, b.address());
  EXPECT_EQ(dialled.binding, accepted.binding);

  a.perform(Dial{4, {b.address()}});
  EXPECT_NE(a.next<Connected>().binding, dialled.binding);
  EXPECT_EQ(a->totals().connections, 1);
}

TEST(Dialling, APeerOfProtocolOneGetsAConnectionForEachDialInBothDirections) {
  Peer a('a');
  Peer old('b', {.versions = {1}});
  a.connect(old);
  a.connect(old);
  const auto [at_old, at_a] = old.connect(a);
  EXPECT_EQ(a->totals().connections, 3);
  a.perform(Send{at_a, "hello"});
  const auto received = old.next<Received>();
  EXPECT_TRUE(received.id == at_old && received.frame == "hello");
}

TEST(Dialling, NoCommonVersionIsNamedOnBothSides) {
  Peer a('a', {.versions = {1, 2}});
  Peer b('b', {.versions = {3}});
  a.perform(Dial{2, {b.address()}});
  const auto dialled = a.next<Closed>();
  const auto accepted = b.next<Closed>();
  EXPECT_TRUE(dialled.incompatible && accepted.incompatible);
  EXPECT_PRED2(contains, dialled.reason, "this node speaks 2, 1 and the peer speaks 3");
  EXPECT_PRED2(contains, accepted.reason, "this node speaks 3 and the peer speaks 2, 1");
}

TEST(Dialling, AFailureNamesEachAddressAndItsCause) {
  Peer a('a');
  Peer b('b');
  const BareSocket closed;
  const auto reason =
      a.fail_to_dial({closed.address(), a.address(), b.address(), "nonsense"}, id_of('c'));
  EXPECT_PRED2(contains, reason, closed.address() + ": connection refused");
  EXPECT_PRED2(contains, reason, a.address() + ": it is this node itself");
  EXPECT_PRED2(contains, reason, b.address() + ": another node");
  EXPECT_PRED2(contains, reason, "is not an address");
  EXPECT_EQ(a.fail_to_dial({}), "no address is known");
}

TEST(Dialling, ASilentAddressDoesNotHoldUpTheNext) {
  Peer a('a', {.handshake_deadline = 2 * patience});
  Peer b('b');
  const BareSocket silent;
  silent.listen();
  a.perform(Dial{2, {silent.address(), b.address()}});
  EXPECT_EQ(a.next<Connected>().address, b.address());
}

TEST(Dialling, ASilentAddressTimesOutOrIsGivenUp) {
  const BareSocket silent;
  silent.listen();
  Peer hasty('a', {.handshake_deadline = milliseconds(100)});
  EXPECT_PRED2(contains, hasty.fail_to_dial({silent.address()}), "no answer in time");

  Peer patient('b', {.handshake_deadline = 2 * patience});
  patient->perform({Dial{2, {silent.address()}}, Close{2}});
  EXPECT_EQ(patient.next<Closed>().id, 2);
}

TEST(Dialling, TakesNames) {
  Peer a('a');
  Peer b('b');
  a.perform(Dial{2, {Address{"localhost", Address::parse(b.address()).port}.text()}});
  EXPECT_EQ(a.next<Connected>().peer, id_of('b'));
}

TEST(Dialling, TakesIpv6) {
  const auto all = net::interfaces();
  if (std::none_of(all.begin(), all.end(), [](const auto& one) { return one.host == "::1"; })) {
    GTEST_SKIP() << "this machine has no IPv6 loopback";
  }
  Peer a('a');
  Peer b('b', {.listen = "[::1]:0"});
  a.perform(Dial{2, {b.address()}});
  EXPECT_PRED2(contains, b.next<Connected>().address, "[::1]:");
}

TEST(Listening, APortInUseIsOneClearError) {
  const Peer a('a');
  try {
    const Peer b('b', {.listen = a.address()});
    FAIL() << "two nodes have one port";
  } catch (const Error& error) {
    EXPECT_PRED2(contains, error.what(), a.address() + ": address already in use");
  }
}

TEST(Listening, APortCanBeTakenAgainAtOnce) {
  Peer a('a');
  std::optional<Peer> b(std::in_place, 'b');
  const std::string address = b->address();
  a.connect(*b);
  b.reset();
  b.emplace('b', NetworkOptions{.listen = address});
  EXPECT_EQ(b->address(), address);
}

TEST(Listening, CutsOffWhatIsNotTlsAndWhatStalls) {
  Peer patient('a', {.handshake_deadline = 2 * patience});
  const BareSocket browser(patient.address());
  browser.send("GET / HTTP/1.1\r\n\r\n");
  EXPECT_TRUE(eventually([&] { return browser.is_cut_off(); }));

  Peer hasty('b', {.handshake_deadline = milliseconds(100)});
  const BareSocket stalled(hasty.address());
  EXPECT_TRUE(eventually([&] { return stalled.is_cut_off(); }));
}

TEST(Listening, StalledHandshakesDoNotLockAPeerOut) {
  Peer a('a');
  Peer b('b', {.handshake_deadline = 2 * patience});
  std::list<BareSocket> stalled;
  while (stalled.size() < limits::pending_handshakes) {
    stalled.emplace_back(b.address());
  }
  a.connect(b);
  EXPECT_TRUE(eventually([&] { return stalled.front().is_cut_off(); }));
  EXPECT_FALSE(stalled.back().is_cut_off());
}

/// The parameter is the protocol's version.
class Frames : public testing::TestWithParam<unsigned> {
 protected:
  void SetUp() override { std::tie(at_a, at_b) = a.connect(b); }

  Peer a{'a'};
  Peer b{'b', {.versions = {GetParam()}}};
  ConnectionId at_a = 0;
  ConnectionId at_b = 0;
};

INSTANTIATE_TEST_SUITE_P(Protocols, Frames, testing::Values(1U, 2U));

TEST_P(Frames, ArriveWholeAndInOrderAndAreCountedAsDrained) {
  const std::vector<std::size_t> sizes{1, 15, 16, 16383, 16384, 70000, limits::frame_bytes, 2};
  std::size_t undrained = 0;
  for (const std::size_t size : sizes) {
    a.perform(Send{at_a, noise(size, size)});
    undrained += size;
  }
  for (const std::size_t size : sizes) {
    EXPECT_TRUE(b.next<Received>().frame == noise(size, size)) << size;
  }
  while (undrained > 0) {
    const std::size_t drained = a.next<Drained>().bytes;
    ASSERT_LE(drained, undrained);
    undrained -= drained;
  }
}

TEST(Records, FramesThatAreSentTogetherShareOne) {
  Peer a('a');
  Peer b('b', {.versions = {1}});
  const ConnectionId at_b = a.connect(b).second;
  b->perform({Send{at_b, noise(60)}, Send{at_b, noise(60)}, Close{at_b}});
  constexpr std::size_t record_overhead = 22;
  constexpr std::size_t expected = (2 * (2 + 60)) + record_overhead;
  EXPECT_EQ(b.next<Closed>().traffic.sent, expected);
  const Traffic traffic = a.next<Closed>().traffic;
  EXPECT_EQ(traffic.received, expected);
  EXPECT_EQ(traffic.sent, 0);
  EXPECT_EQ(a->totals().traffic.received, b->totals().traffic.sent);
}

TEST_P(Frames, AnUrgentOneOvertakesABulkOneThatIsHalfSent) {
  a.perform(Send{at_a, "first"});
  b.next<Received>();
  a->set_limits({.upload = 1000});
  const std::uint64_t before = a->totals().traffic.sent;
  send_bulk(a, at_a, 1, noise(limits::frame_bytes));
  ASSERT_TRUE(eventually([&] { return a->totals().traffic.sent > before; }));
  a.perform(Send{at_a, "urgent"});
  EXPECT_EQ(b.next<Received>().frame, "urgent");

  a->set_limits({});
  EXPECT_TRUE(b.next<Received>().frame == noise(limits::frame_bytes));
}

TEST_P(Frames, AReaderThatTakesNothingHoldsABoundedAmountAndLosesNothing) {
  constexpr std::size_t count = 128;
  send_bulk(a, at_a, count, noise(limits::frame_bytes));
  ASSERT_TRUE(eventually([&] { return b->totals().traffic.received >= mib; }));
  // The network's thread turns many times during these handshakes.
  Peer c('c');
  for (ConnectionId id = 2; id < 40; id += 2) {
    c.perform(Dial{id, {b.address()}});
    c.next<Connected>();
    c.perform(Close{id});
    c.next<Closed>();
  }
  const std::size_t most =
      GetParam() == 1 ? limits::inbox_connection_bytes : limits::channel_credit_bytes;
  EXPECT_LT(b->totals().traffic.received, most + mib);
  for (std::size_t i = 0; i < count; ++i) {
    ASSERT_EQ(b.next<Received>().frame.size(), limits::frame_bytes);
  }
}

TEST_P(Frames, AreCompressedOnASlowLinkOnly) {
  const Bytes text(200'000, 'x');
  a.perform(Send{at_a, text});
  const std::uint64_t plain = b.next<Received>().traffic.received;
  EXPECT_GT(plain, text.size());

  a->set_limits({.upload = mib});
  a.perform(Send{at_a, text});
  const auto received = b.next<Received>();
  EXPECT_TRUE(received.frame == text);
  EXPECT_LT(received.traffic.received - plain, 1000);
}

TEST_P(Frames, KeepToTheDownloadLimitUntilItIsLifted) {
  constexpr double rate = 10'000;
  b->set_limits({.download = static_cast<std::uint64_t>(rate)});
  const Instant start = steady_now();
  b.fail_to_dial({});  // By its end the limit is in force.
  send_bulk(a, at_a, 16, noise(limits::frame_bytes));
  ASSERT_TRUE(eventually([&] { return b->totals().traffic.received > 8000; }));
  const auto received = static_cast<double>(b->totals().traffic.received);
  const double seconds = std::chrono::duration<double>(steady_now() - start).count();
  EXPECT_LT(received, (rate * seconds) + 4000);

  b->set_limits({});
  for (int i = 0; i < 16; ++i) {
    b.next<Received>();
  }
}

TEST(Ending, TheLastFramesOutliveTheNodeThatSentThem) {
  Peer a('a');
  {
    Peer b('b');
    const auto [at_b, at_a] = b.connect(a);
    send_bulk(a, at_a, 64, noise(limits::frame_bytes));  // Never read, which invites a reset.
    b.perform(Send{at_b, "goodbye"});
  }
  EXPECT_EQ(a.next<Received>().frame, "goodbye");
  EXPECT_FALSE(a.next<Closed>().incompatible);
}

TEST(Ending, ASilentPeerIsDropped) {
  Peer a('a', {.keep_alive = milliseconds(200)});
  Peer silent('b', {.keep_alive = 10 * patience});
  a.connect(silent);
  const auto closed = a.next<Closed>();
  EXPECT_PRED2(contains, closed.reason, "silent");
  EXPECT_EQ(closed.traffic.received, 0);
}

TEST(Ending, KeepAlivesHoldAnIdleConnectionOpen) {
  Peer a('a', {.keep_alive = milliseconds(1000)});
  Peer b('b', {.keep_alive = milliseconds(1000)});
  const auto [at_a, at_b] = a.connect(b);
  constexpr std::uint64_t keep_alive_bytes = 23;
  const std::uint64_t past_the_deadline = a->totals().traffic.sent + (5 * keep_alive_bytes);
  ASSERT_TRUE(eventually([&] { return a->totals().traffic.sent >= past_the_deadline; }));
  a.perform(Send{at_a, "still here"});
  EXPECT_EQ(b.next<Received>().frame, "still here");
}

class Relaying : public testing::Test {
 protected:
  void SetUp() override { relay->set_limits({.relay_circuits = 1}); }

  /// Returns once the relay has heard.
  void splice(const Digest& circuit) {
    relay.perform(Splice{circuit});
    relay.fail_to_dial({});
  }

  void call(ConnectionId id, const Digest& circuit, char callee = 'b') {
    b.perform(Answer{circuit, {relay.address()}, id_of('a')});
    a.perform(Dial{id, {relay.address()}, id_of(callee), circuit});
  }

  Peer a{'a'};
  Peer b{'b'};
  Peer relay{'r'};
  Digest first = blake3("first");
  Digest second = blake3("second");
};

TEST_F(Relaying, CarriesAnEndToEndConnection) {
  splice(first);
  call(2, first);
  const auto dialled = a.next<Connected>();
  const auto accepted = b.next<Connected>();
  EXPECT_TRUE(dialled.relayed && accepted.relayed);
  EXPECT_EQ(dialled.peer, id_of('b'));
  EXPECT_EQ(accepted.peer, id_of('a'));
  EXPECT_EQ(dialled.binding, accepted.binding);
  EXPECT_FALSE(was_dialled(accepted.id));

  const Bytes frame = noise(limits::frame_bytes);
  send_bulk(a, 2, 40, frame);
  for (int i = 0; i < 40; ++i) {
    ASSERT_TRUE(b.next<Received>().frame == frame);
  }
  b->perform({Send{accepted.id, "goodbye"}, Close{accepted.id}});
  EXPECT_EQ(a.next<Received>().frame, "goodbye");
  a.next<Closed>();
}

TEST_F(Relaying, RefusesACircuitThatItDoesNotExpect) {
  splice(first);
  call(2, second);
  EXPECT_EQ(a.next<Closed>().id, 2);
}

TEST_F(Relaying, CannotPassOneNodeOffAsAnother) {
  splice(first);
  call(2, first, 'c');
  EXPECT_PRED2(contains, a.next<Closed>().reason, "another node");
}

TEST_F(Relaying, KeepsToItsNumberOfCircuits) {
  splice(first);
  call(2, first);
  a.next<Connected>();
  splice(second);
  call(4, second, 'c');
  const auto refused = a.next<Closed>();
  EXPECT_EQ(refused.id, 4);
  EXPECT_FALSE(contains(refused.reason, "another node"));

  relay->set_limits({.relay_circuits = 0});
  EXPECT_EQ(a.next<Closed>().id, 2);
}

TEST_F(Relaying, KeepsToItsRate) {
  constexpr double rate = 20'000;
  relay->set_limits({.relay_circuits = 1, .relay = static_cast<std::uint64_t>(rate)});
  const Instant start = steady_now();
  splice(first);
  call(2, first);
  a.next<Connected>();
  send_bulk(a, 2, 4, noise(limits::frame_bytes));
  ASSERT_TRUE(eventually([&] { return b->totals().traffic.received > 10'000; }));
  const auto received = static_cast<double>(b->totals().traffic.received);
  const double seconds = std::chrono::duration<double>(steady_now() - start).count();
  EXPECT_LT(received, (rate * seconds) + 4000);
}

}  // namespace
}  // namespace driftless::test

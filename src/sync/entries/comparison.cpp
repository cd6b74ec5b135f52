#include "sync/entries/comparison.h"

#include <algorithm>

#include "base/limits.h"

namespace driftless {
namespace {

constexpr std::size_t fingerprint_bytes = 16;

bool same_records(const wire::State& a, const wire::State& b) {
  return a.records_fingerprint() == b.records_fingerprint();
}

bool same_entries(const wire::State& a, const wire::State& b) {
  return a.entries_fingerprint() == b.entries_fingerprint();
}

bool replays_entries(wire::Replay replay) {
  return replay == wire::REPLAY_ALL || replay == wire::REPLAY_FROM_ZERO;
}

/// One direction of the session.
struct Flow {
  const wire::State& sender;
  const wire::State& receiver;
  const wire::Hello& receiver_hello;
  bool knows_cursor = false;

  [[nodiscard]] std::uint64_t backlog() const {
    return sender.seq() - (knows_cursor ? receiver_hello.cursor_seq() : 0);
  }

  [[nodiscard]] wire::Replay for_entries() const {
    const std::uint64_t sent = sender.entries() + sender.records();
    const std::uint64_t known = receiver.entries() + receiver.records();
    const std::uint64_t lead = sent - std::min(sent, known);
    // An entry with a blob has up to three rows.
    if (knows_cursor && backlog() <= std::max(limits::replay_rows, 4 * lead)) {
      return wire::REPLAY_ALL;
    }
    // A new node reads the whole feed, since seals are whole there and a cut loses no progress.
    const bool newcomer = known <= sent / 4 && sender.seq() <= 8 * lead;
    return newcomer || sender.seq() <= limits::reconcile_ways ? wire::REPLAY_FROM_ZERO
                                                              : wire::REPLAY_NOTHING;
  }

  [[nodiscard]] wire::Replay for_blobs() const {
    return knows_cursor && receiver_hello.remembers() && backlog() <= limits::replay_rows
               ? wire::REPLAY_BLOBS
               : wire::REPLAY_NOTHING;
  }
};

}  // namespace

wire::State Comparison::state() const {
  const Space& space = peer_.space;
  const auto shorten = [&](const Summary& summary) {
    return Bytes(summary.fingerprint(peer_.salt).bytes().substr(0, fingerprint_bytes));
  };
  const Summary records = space.index().summary(control_range());
  const Summary entries = space.index().summary(peer_.terms.overlap);
  wire::State state;
  state.set_epoch(space.feed().end().epoch);
  state.set_seq(space.feed().end().seq);
  state.set_records(records.entries);
  state.set_records_fingerprint(shorten(records));
  state.set_entries(entries.entries);
  state.set_entries_fingerprint(shorten(entries));
  return state;
}

wire::Start Comparison::plan(const wire::State& mine, const wire::Hello& hello,
                             const wire::Welcome& welcome, bool use_cursor) const {
  const wire::State& theirs = welcome.state();
  const Cursor their_cursor{welcome.hello().cursor_epoch(), welcome.hello().cursor_seq()};
  const Flow out{mine, theirs, welcome.hello(),
                 use_cursor && peer_.space.feed().knows(their_cursor)};
  const Flow in{theirs, mine, hello, welcome.knows_cursor()};

  wire::Start start;
  start.set_equal(same_records(mine, theirs) && same_entries(mine, theirs));
  start.set_whole(peer_.whole && welcome.whole());
  const wire::Replay sending = out.for_entries();
  const wire::Replay receiving = in.for_entries();
  // A replay one way alone leaves a reconciliation to do, so it pays only for a newcomer.
  const auto is_bulk = [](wire::Replay replay, const Flow& flow) {
    return replays_entries(replay) && flow.backlog() > limits::replay_rows;
  };
  const bool replay = !start.equal() && ((replays_entries(sending) && replays_entries(receiving)) ||
                                         is_bulk(sending, out) || is_bulk(receiving, in));
  start.set_dialler_replay(replay && replays_entries(sending) ? sending : out.for_blobs());
  start.set_acceptor_replay(replay && replays_entries(receiving) ? receiving : in.for_blobs());
  if (start.equal()) {
    start.mutable_state()->set_epoch(mine.epoch());
    start.mutable_state()->set_seq(mine.seq());
  } else {
    *start.mutable_state() = mine;
  }
  return start;
}

void Comparison::begin(const wire::Start& start, const wire::State& theirs) {
  peer_.stated_feed = {theirs.epoch(), theirs.seq()};
  if (start.equal()) {
    stage_ = Stage::synced;
  } else if (!replays_entries(start.dialler_replay()) &&
             !replays_entries(start.acceptor_replay())) {
    stage_ = Stage::replayed;
    if (leads()) {
      reconcile_with(theirs);
    }
  }
}

void Comparison::receive_replayed(const wire::State& theirs) {
  expect(stage_ == (leads() ? Stage::replayed : Stage::replaying), "it ends a replay out of turn");
  peer_replayed_ = true;
  if (leads()) {
    reconcile_with(theirs);
  }
}

void Comparison::receive_synced() {
  expect(!leads() && stage_ == Stage::replayed, "it ends the comparison out of turn");
  stage_ = Stage::synced;
}

void Comparison::receive(const wire::Reconcile& message) {
  expect(stage_ == Stage::reconciling || (!leads() && stage_ == Stage::replayed),
         "it reconciles out of turn");
  stage_ = Stage::reconciling;
  reconciler_.receive(message);
}

void Comparison::poll(const Publisher& publisher) {
  // The acceptor answers last, so that its state includes what the dialler replayed.
  if (stage_ == Stage::replaying && publisher.replayed() && (leads() || peer_replayed_)) {
    stage_ = Stage::replayed;
    wire::Frame frame;
    *frame.mutable_replayed() = leads() ? wire::State() : state();
    peer_.channel.send(frame);
  }
  if (stage_ == Stage::reconciling) {
    reconciler_.poll();
    stage_ = reconciler_.finished() ? Stage::synced : stage_;
  }
}

bool Comparison::busy() const { return stage_ == Stage::replaying || reconciler_.busy(); }

void Comparison::reconcile_with(const wire::State& theirs) {
  const wire::State mine = state();
  if (!same_records(mine, theirs)) {
    reconciler_.start({control_range()}, theirs.records());
  }
  if (!same_entries(mine, theirs)) {
    reconciler_.start(peer_.terms.overlap, theirs.entries());
  }
  stage_ = reconciler_.busy() ? Stage::reconciling : Stage::synced;
  if (synced()) {
    wire::Frame frame;
    frame.set_synced(true);
    peer_.channel.send(frame);
  }
}

}  // namespace driftless

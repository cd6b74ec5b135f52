// From the knock to the start of the feeds.
#include "base/fail.h"
#include "base/limits.h"
#include "sync/session/session.h"

namespace driftless {
namespace {

bool resumes(wire::Replay replay) {
  return replay == wire::REPLAY_BLOBS || replay == wire::REPLAY_ALL;
}

}  // namespace

PeerRow Session::recall() const {
  const Space& space = context_.space;
  PeerRow memory =
      options_.no_cursor ? PeerRow() : space.peer(connection_->peer).value_or(PeerRow());
  if (space.totals().missing == 0 || memory.refused <= space.totals().want_floor) {
    memory.refused = 0;
  }
  return memory;
}

void Session::knock(Connected connected, Instant now) {
  if (ending_) {
    return;
  }
  connection_ = std::move(connected);
  deadline_ = now + limits::opening_deadline;
  if (options_.visit) {
    channel_.count_rounds();
  }
  const Space& space = context_.space;
  const NodeId& node = connection_->peer;
  options_.with_chains |= !space.peer(node) || space.access_list().grants_of(node).empty();
  memory_ = recall();
  hello_ = make_hello(space, {options_.scope, memory_, options_.with_chains, options_.visit});
  wire::Frame frame;
  *frame.mutable_knock() = make_knock(space.id(), connection_->binding, hello_);
  channel_.send(frame);
}

void Session::welcome(Connected connected, const wire::Hello& hello, std::uint32_t round,
                      Instant now) {
  connection_ = std::move(connected);
  deadline_ = now + limits::opening_deadline;
  options_.visit = hello.visit();
  if (!open(hello, now)) {
    return;
  }
  if (options_.visit) {
    channel_.count_rounds(round);
  }
  const Space& space = context_.space;
  memory_ = recall();
  hello_ = make_hello(space, {.memory = memory_, .with_chains = !hello.chains().empty()});
  stated_ = comparison_->state();
  wire::Frame frame;
  wire::Welcome& welcome = *frame.mutable_welcome();
  *welcome.mutable_hello() = hello_;
  *welcome.mutable_state() = stated_;
  welcome.set_knows_cursor(space.feed().knows({hello.cursor_epoch(), hello.cursor_seq()}));
  welcome.set_whole(peer_->whole);
  channel_.send(frame);
}

bool Session::open(const wire::Hello& hello, Instant now) {
  Space& space = context_.space;
  if (const auto refusal = check_member(space, connection_->peer, hello.chains())) {
    say_goodbye(*refusal, "it is not a member of this space");
    return false;
  }
  peer_hello_ = hello;
  Terms terms = Terms::between(space, connection_->peer, follows_in(hello), options_.scope);
  peer_ = std::make_unique<Peer>(space, channel_, *connection_, std::move(terms), options_.visit);
  peer_->selects = selects_in(hello);
  comparison_.emplace(*peer_);
  opened_at_ = now;
  return true;
}

void Session::receive_welcome(const wire::Welcome& welcome, Instant now) {
  if (!open(welcome.hello(), now)) {
    return;
  }
  if (peer_->terms.follows != follows_in(hello_)) {
    end(wire::Bye::AGAIN);
    return;
  }
  stated_ = comparison_->state();
  if (!may_catch_up(welcome.state(), now)) {
    return;
  }
  wire::Frame frame;
  *frame.mutable_start() = comparison_->plan(stated_, hello_, welcome, !options_.no_cursor);
  channel_.send(frame);
  start(frame.start(), welcome.state());
}

bool Session::may_catch_up(const wire::State& theirs, Instant now) {
  if (theirs.entries() + theirs.records() <=
      stated_.entries() + stated_.records() + limits::far_behind_entries) {
    return true;
  }
  if (context_.catching_up != 0 && now < context_.catching_up_until) {
    end(wire::Bye::BUSY);
    return false;
  }
  context_.catching_up = id();
  context_.catching_up_until = now + limits::silent_after;
  return true;
}

void Session::start(const wire::Start& start, const wire::State& theirs) {
  const bool dialled = was_dialled(id());
  const wire::Replay sending = dialled ? start.dialler_replay() : start.acceptor_replay();
  const wire::Replay receiving = dialled ? start.acceptor_replay() : start.dialler_replay();
  peer_->whole &= start.whole();
  peer_->was_refused = peer_hello_.remembers() && resumes(sending);
  const Cursor reading{theirs.epoch(), replay_start(receiving, memory_.cursor.seq, theirs.seq())};
  const Cursor stated{stated_.epoch(), stated_.seq()};
  parts_ = std::make_unique<Parts>(*peer_, context_, reading,
                                   Publisher(*peer_, sending, peer_hello_.cursor_seq(), stated));
  parts_->replaying = receiving == wire::REPLAY_ALL || receiving == wire::REPLAY_FROM_ZERO;
  context_.fetcher.add(*peer_, peer_->whole && resumes(receiving) ? memory_.refused : 0);
  comparison_->begin(start, theirs);
  deadline_ = never;
  told_selects_ = selects_in(hello_);
  tell_selects();
}

}  // namespace driftless

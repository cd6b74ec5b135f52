#include "sync/replica.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"
#include "base/log.h"

namespace driftless {

Replica::Replica(Space& space, Outbox& outbox, const EngineOptions& options,
                 const Sightings& sightings)
    : options_(options),
      commons_(space, outbox),
      sessions_(commons_),
      pins_(sessions_),
      swarm_(commons_, sessions_, sightings, options.dial_members),
      relays_(commons_, sessions_, swarm_),
      detours_(commons_, sessions_, swarm_),
      search_(commons_, swarm_),
      requests_(commons_, sessions_, pins_, swarm_),
      member_(space.rights().member),
      follows_(own_follows(space)) {
  pins_.update(space.config().peers);
  swarm_.review_all();
}

bool Replica::is_serving() const {
  return !commons_.space.config().left && commons_.space.rights().member;
}

void Replica::accept(Connected connected, const wire::Hello& hello, std::uint32_t round,
                     Instant now) {
  Session& session = sessions_.accept(connected.id);
  Sessions::guard(session, [&] { session.welcome(std::move(connected), hello, round, now); });
  opened(session);
}

void Replica::handle(WireEvent event, Instant now) {
  if (detours_.intercept(event)) {
    return;
  }
  Session& session = *sessions_.find(std::visit([](const auto& any) { return any.id; }, event));
  if (auto* connected = std::get_if<Connected>(&event)) {
    Sessions::guard(session, [&] { session.knock(std::move(*connected), now); });
  } else if (const auto* received = std::get_if<Received>(&event)) {
    Sessions::guard(session, [&] { receive(session, *received, now); });
  } else if (const auto* drained = std::get_if<Drained>(&event)) {
    session.channel().drained(*drained);
    activity_.frames += session.is_running() ? 1 : 0;
  } else {
    session.closed(std::get<Closed>(event));
    log::debug("session {} ended: {} {}", session.id(),
               wire::Bye::Reason_Name(session.ending()->reason), session.ending()->text);
    const bool had_twin = twins_.has_twin(now);
    const Duration for_twin = twins_.ended(session, now);
    if (!had_twin && twins_.has_twin(now)) {
      log::warn("another running node has this node's identity; see 'driftless status'");
    }
    pins_.ended(session, for_twin, now);
    swarm_.ended(session, for_twin, now);
    relays_.ended(session);
    requests_.ended(session, now);
    search_.stir();
    sessions_.erase(session.id());
  }
}

void Replica::receive(Session& session, const Received& received, Instant now) {
  const Peer* peer = session.peer();
  const std::uint64_t admitted = peer != nullptr ? peer->entries_admitted : 0;
  if (const auto frame = session.receive(received, now)) {
    if (frame->has_circuit()) {
      detours_.receive(session, frame->circuit());
    } else if (!relays_.receive(session, *frame, now)) {
      requests_.receive(session, *frame);
    }
  }
  if (peer == nullptr) {
    opened(session);
    return;
  }
  // An overflow empties the stash of everybody's entries.
  if (peer->overflowed) {
    for (const auto& [id, other] : sessions_.all()) {
      if (other->is_open()) {
        other->peer()->overflowed |= other->peer()->has_stashed;
      }
    }
  }
  activity_.entries += peer->entries_admitted - admitted;
  ++activity_.frames;
  search_.stir();
}

void Replica::opened(Session& session) {
  if (session.peer() != nullptr) {
    pins_.opened(session);
    swarm_.opened(session);
    sessions_.drop_duplicate_of(session);
  }
}

void Replica::poll(Instant now) {
  now_ = now;
  twins_.start(now);
  if (!commons_.outbox.is_due(paused_until_, now)) {
    return;
  }
  try {
    take_turn(now);
  } catch (const Error& error) {
    // All that a session knows is learnt again by the next, so this is always a way on.
    log::warn("space {} pauses for a moment: {}", in_quotes(commons_.space.config().name),
              error.what());
    end_sessions(wire::Bye::FAILED);
    paused_until_ = now + limits::room_check_every;
    commons_.outbox.wake_at(paused_until_);
  }
}

void Replica::take_turn(Instant now) {
  Space& space = commons_.space;
  commons_.fetcher.flush(now);
  do_chores(now);
  spread_news();

  const std::uint64_t commits = space.store().database().commits();
  const bool serving = member_ && !space.config().left;
  if (!serving) {
    end_sessions(wire::Bye::DONE);
    requests_.refuse(member_ ? "this node has left the space; see 'driftless space resume'"
                             : "the owner has revoked this node's access; ask for a new ticket",
                     !member_);
  }
  for (const auto& [id, session] : sessions_.all()) {
    Sessions::guard(*session, [&] { session->poll(now); });
  }
  commons_.fetcher.poll(now);
  for (const auto& [id, session] : sessions_.all()) {
    Sessions::guard(*session, [&] { session->finish_turn(now); });
  }
  if (serving) {
    keep_relays();
    keep_neighbours(now);
    requests_.poll(now);
  }
  for (Closed& closed : detours_.poll(now)) {
    handle(std::move(closed), now);
    commons_.outbox.wake_at(now);
  }
  report();
  if (space.store().database().commits() != commits) {
    commons_.outbox.wake_at(now);
  }
}

// A full disk or a bucket that is away stops these, but must not stop the node from serving.
void Replica::do_chores(Instant now) {
  if (!commons_.outbox.is_due(chores_paused_until_, now)) {
    return;
  }
  try {
    work(now);
    spread_news();
    correct_address(now);
    publish();
  } catch (const Error& error) {
    log::warn("space {} puts off its queued work: {}", in_quotes(commons_.space.config().name),
              error.what());
    chores_paused_until_ = now + limits::room_check_every;
    commons_.outbox.wake_at(chores_paused_until_);
  }
}

void Replica::work(Instant now) {
  Space& space = commons_.space;
  if (!space.has_work()) {
    shrink_at_ = never;
    return;
  }
  // A block that is on its way may well link to what has just lost its last reference.
  shrink_at_ = std::min(shrink_at_, now + limits::shrink_after);
  if (space.has_urgent_work() || space.totals().missing == 0 ||
      commons_.outbox.is_due(shrink_at_, now)) {
    space.work();
    commons_.outbox.wake_at(now);
  }
}

void Replica::spread_news() {
  Space& space = commons_.space;
  const News news = space.take_news();
  if (news.access || news.config) {
    member_ = space.rights().member;
    must_publish_ = true;
    pins_.update(space.config().peers);
    Ranges follows = own_follows(space);
    if (news.config || news.verdict || follows != follows_) {
      follows_ = std::move(follows);
      pins_.refresh();
      swarm_.review_all();
    }
  }
  for (const NodeId& node : news.moved) {
    sighted(node);
    if (node == space.store().node_id() && options_.online && options_.presence) {
      const AddressRecord* standing = space.roster().address_of(node);
      address_replaced_ =
          standing != nullptr && standing->addresses != options_.presence->addresses;
    }
  }
  commons_.arrivals.note(news);
  commons_.fetcher.note(news);
  requests_.note(news);
  for (const auto& [id, session] : sessions_.all()) {
    Sessions::guard(*session, [&] { session->note(news); });
  }
  if (news.recompare) {
    commons_.outbox.notify(space.id(), {.type = Event::Type::rules_changed});
  }
}

void Replica::publish() {
  Space& space = commons_.space;
  if (!must_publish_ || space.config().left) {
    return;
  }
  const AddressRecord* standing = space.roster().address_of(space.store().node_id());
  if (options_.presence) {
    Presence presence = *options_.presence;
    presence.relays = relays_.named();
    publish_address(space, presence, options_.online && !has_published_);
  } else if (standing != nullptr) {
    publish_address(space, {standing->name, standing->addresses, standing->relays}, false);
  }
  must_publish_ = false;
  has_published_ = true;
}

// A copy of this node has published its own addresses. While both run, each corrects the other.
void Replica::correct_address(Instant now) {
  if (address_replaced_ && commons_.outbox.is_due(next_correction_, now)) {
    address_replaced_ = false;
    must_publish_ = true;
    next_correction_ = now + limits::redial_twin_last;
  }
}

void Replica::keep_relays() {
  relays_.offer(options_.relaying);
  if (options_.use_relays && options_.dial_members && options_.online && relays_.choose()) {
    must_publish_ = true;
    commons_.outbox.wake_at(now_);
  }
}

void Replica::keep_neighbours(Instant now) {
  const bool wanted = requests_.need_neighbours() || options_.online;
  if (wanted) {
    search_.poll(now);
    swarm_.poll(requests_.copies_needed(), now);
    pins_.poll(commons_, swarm_.has_enough(), now);
  }
  for (const auto& [id, session] : sessions_.all()) {
    if (!was_dialled(id) || session->errand().visit || relays_.holds(*session) ||
        detours_.holds(*session, now)) {
      continue;
    }
    const Peer* peer = session->peer();
    if (!wanted || (session->is_synced() && !pins_.holds(peer->node) &&
                    !swarm_.has_chosen(peer->node) && session->is_idle(now))) {
      session->end(wire::Bye::DONE);
    }
  }
}

void Replica::end_sessions(wire::Bye::Reason reason) {
  for (const auto& [id, session] : sessions_.all()) {
    session->end(reason);
  }
}

void Replica::abort_sessions() {
  for (const auto& [id, session] : sessions_.all()) {
    commons_.outbox.act(Close{id});
  }
  for (const NodeId& node : reported_peers_) {
    commons_.outbox.notify(commons_.space.id(), {.type = Event::Type::peer_down, .peer = node});
  }
}

void Replica::report() {
  const Space& space = commons_.space;
  const auto notify = [&](Event::Type type, const std::optional<NodeId>& peer) {
    commons_.outbox.notify(space.id(), {.type = type, .peer = peer});
  };
  std::erase_if(reported_peers_, [&](const NodeId& node) {
    const bool gone = sessions_.with(node) == nullptr;
    if (gone) {
      notify(Event::Type::peer_down, node);
    }
    return gone;
  });
  for (const auto& [id, session] : sessions_.all()) {
    if (session->is_neighbour() && reported_peers_.insert(session->peer()->node).second) {
      notify(Event::Type::peer_up, session->peer()->node);
    }
    if (session->take_synced()) {
      notify(Event::Type::sync_finished, session->peer()->node);
    }
  }
  if (space.totals().missing > 0) {
    reported_missing_ = true;
  } else if (!space.has_urgent_work() && std::exchange(reported_missing_, false)) {
    notify(Event::Type::all_content_ready, {});
  }
}

void Replica::sighted(const NodeId& node) {
  pins_.refresh(node);
  swarm_.review(node);
  detours_.refresh(node);
}

void Replica::network_changed() {
  detours_.refresh();
  pins_.refresh();
  swarm_.review_all();
}

std::vector<PeerInfo> Replica::peers() const {
  std::vector<PeerInfo> peers;
  std::set<const Session*> listed;
  const auto describe = [&](PeerInfo info) {
    const Session* session = info.node ? sessions_.with(*info.node) : nullptr;
    if (session != nullptr) {
      listed.insert(session);
      info.connected = true;
      info.relayed = session->connection()->relayed;
      info.bytes_sent = session->channel().traffic().sent;
      info.bytes_received = session->channel().traffic().received;
    }
    if (const auto* record = info.node ? commons_.space.roster().address_of(*info.node) : nullptr) {
      info.name = record->name;
    }
    peers.push_back(std::move(info));
  };
  for (const auto& [peer, node, contact, needed] : pins_.all()) {
    const Session* own = sessions_.find(contact.connection);
    const bool answered = own != nullptr && own->connection();
    describe({.node = node,
              .address = answered ? own->connection()->address
                                  : (peer.addresses.empty() ? "" : peer.addresses.front()),
              .error = contact.error});
  }
  for (const auto& [id, session] : sessions_.all()) {
    if (session->is_neighbour() && !listed.contains(session.get())) {
      describe({.node = session->peer()->node, .address = session->connection()->address});
    }
  }
  return peers;
}

Explanation Replica::explain(const Hash& hash) const {
  Explanation why = commons_.fetcher.explain(hash, now_);
  for (Explanation::Answer& answer : why.peers) {
    if (const Session* session = sessions_.with(answer.node)) {
      answer.address = session->connection()->address;
    }
  }
  return why;
}

Activity Replica::activity() const {
  Activity activity = activity_;
  activity.content_bytes = commons_.fetcher.verified_bytes();
  return activity;
}

}  // namespace driftless

#include "sim/simulator/endpoint.h"

#include <utility>

namespace driftless::sim {

Endpoint::Endpoint(Timeline& timeline, std::size_t peer_channels,
                   std::function<void(WireEvent)> to_engine,
                   std::function<void(WireAction)> to_network)
    : timeline_(timeline), to_engine_(std::move(to_engine)), to_network_(std::move(to_network)) {
  multiplexer_.set_peer_channels(peer_channels);
}

void Endpoint::perform(WireAction action) {
  if (const auto* close = std::get_if<Close>(&action)) {
    open_.erase(close->id);
  }
  multiplexer_.perform(std::move(action), timeline_.now());
  flush_soon();
}

void Endpoint::send(Send send, std::size_t size) {
  Open& open = open_.at(send.id);
  open.unsent += size;
  open.queued += send.frame.size();
  if (send.frame.empty()) {
    timeline_.after({}, [self = shared_from_this(), id = send.id] { self->report_drained(id); });
  } else {
    perform(std::move(send));
  }
}

void Endpoint::handle(WireEvent event) {
  const auto alive = shared_from_this();  // The process may die of what it is told.
  multiplexer_.handle(std::move(event), timeline_.now());
  flush();
}

void Endpoint::stop() {
  stopped_ = true;
  multiplexer_.flush(timeline_.now());
  std::ranges::for_each(multiplexer_.take_actions(), to_network_);
}

// The actions of one poll are flushed together.
void Endpoint::flush_soon() {
  if (!std::exchange(flush_due_, true)) {
    timeline_.after({}, [self = shared_from_this()] {
      self->flush_due_ = false;
      self->flush();
    });
  }
}

void Endpoint::flush() {
  for (bool more = true; more && !stopped_; more = multiplexer_.has_work()) {
    multiplexer_.flush(timeline_.now());
    for (WireAction& action : multiplexer_.take_actions()) {
      to_network_(std::move(action));
    }
    for (WireEvent& event : multiplexer_.take_events()) {
      deliver(std::move(event));
    }
  }
}

void Endpoint::deliver(WireEvent event) {
  if (const auto* drained = std::get_if<Drained>(&event)) {
    if (const auto open = open_.find(drained->id); open != open_.end()) {
      open->second.queued -= drained->bytes;
      open->second.last = *drained;
      report_drained(drained->id);
    }
    return;
  }
  if (const auto* connected = std::get_if<Connected>(&event)) {
    open_[connected->id] = {.opened = timeline_.now(), .last = {connected->id}};
  } else if (const auto* received = std::get_if<Received>(&event)) {
    multiplexer_.consumed(received->id, received->frame.size());
  } else {
    open_.erase(std::get<Closed>(event).id);
  }
  if (!stopped_) {
    to_engine_(std::move(event));
  }
}

void Endpoint::report_drained(ConnectionId id) {
  const auto found = open_.find(id);
  if (!stopped_ && found != open_.end() && found->second.unsent > found->second.queued) {
    Open& open = found->second;
    open.last.bytes = std::exchange(open.unsent, open.queued) - open.queued;
    to_engine_(open.last);
  }
}

std::vector<ConnectionId> Endpoint::open_ids() const {
  std::vector<ConnectionId> ids;
  ids.reserve(open_.size());
  for (const auto& [id, open] : open_) {
    ids.push_back(id);
  }
  return ids;
}

Instant Endpoint::opened_at(ConnectionId id) const {
  const auto found = open_.find(id);
  return found == open_.end() ? never : found->second.opened;
}

}  // namespace driftless::sim

#include "sim/simulator/tampering.h"

#include "hostile/misdeeds.h"
#include "sync/session/hello.h"

namespace driftless::sim {
namespace {

void drip(Swarm& swarm, const Passage& passage, const Hash& hash) {
  const std::vector<ConnectionId> open = swarm.network.connections(passage.from, passage.to);
  if (std::ranges::find(open, passage.id) == open.end()) {
    return;
  }
  wire::Frame frame;
  wire::Blob& piece = *frame.mutable_blobs()->add_blobs();
  piece.set_hash(hash.encoded());
  piece.set_data("x");
  piece.set_continued(true);
  swarm.network.inject(passage.from, passage.id, frame.SerializeAsString());
  swarm.timeline.after(1s, [&swarm, passage, hash] { drip(swarm, passage, hash); });
}

}  // namespace

void tamper(Swarm& swarm, const Member& sender, std::function<bool(wire::Frame&)> change) {
  swarm.network.add_tap(
      [host = sender.host(), change = std::move(change)](const Passage& passage, Bytes& bytes) {
        wire::Frame frame;
        if (passage.from != host || !frame.ParseFromString(bytes)) {
          return true;
        }
        const bool arrives = change(frame);
        bytes = frame.SerializeAsString();
        return arrives;
      });
}

void withhold_content(Swarm& swarm, const Member& provider) {
  tamper(swarm, provider, [](wire::Frame& frame) { return blobs_in(frame).empty(); });
}

void trickle_content(Swarm& swarm, const Member& provider) {
  const auto dripping = std::make_shared<std::set<ConnectionId>>();
  watch_frames(swarm, [&swarm, dripping, host = provider.host()](const Passage& passage,
                                                                 const wire::Frame& frame) {
    const std::vector<Hash> blobs = blobs_in(frame);
    if (passage.from == host && !blobs.empty() && dripping->insert(passage.id).second) {
      swarm.timeline.after(1s, [&swarm, passage, hash = blobs[0]] { drip(swarm, passage, hash); });
    }
  });
  withhold_content(swarm, provider);
}

void falsify_content(Swarm& swarm, const Member& provider) {
  tamper(swarm, provider, [](wire::Frame& frame) {
    if (frame.has_slice()) {
      ++frame.mutable_slice()->mutable_data()->at(0);
    } else if (frame.has_blobs()) {
      for (wire::Blob& blob : *frame.mutable_blobs()->mutable_blobs()) {
        ++blob.mutable_data()->at(0);
      }
    }
    return true;
  });
}

Impostor::Impostor(Swarm& swarm, const Member& member)
    : swarm_(swarm),
      host_(member.host()),
      space_(member.space_id()),
      chain_(make_hello(member.space(), {.with_chains = true}).chains()) {
  member.machine().stop();
  swarm.network.attach(host_, member.machine().id(),
                       [this](const WireEvent& event) { handle(event); });
}

void Impostor::handle(const WireEvent& event) {
  if (std::visit([](const auto& any) { return any.id; }, event) != connection_) {
    return;
  }
  if (const auto* connected = std::get_if<Connected>(&event)) {
    link_ = *connected;
    connected_ = true;
  } else if (const auto* received = std::get_if<Received>(&event)) {
    frames_.emplace_back().ParseFromString(received->frame);
    transcript_ += received->frame;
  } else if (std::holds_alternative<Closed>(event)) {
    connected_ = false;
  }
}

void Impostor::knock(const Member& target, const SpaceId& space, const Bytes& chain) {
  swarm_.network.perform(host_, Close{connection_});
  connection_ += 2;
  connected_ = false;
  frames_.clear();
  transcript_.clear();
  swarm_.network.perform(host_, Dial{.id = connection_, .addresses = {target.machine().address()}});
  if (!swarm_.run_until([&] { return connected_; })) {
    violate("n{} takes no connection", target.host());
  }
  wire::Hello hello;
  hello.set_chains(chain);
  hello.set_remembers(true);
  wire::Frame frame;
  *frame.mutable_knock() = make_knock(space, link_, hello);
  send(frame);
}

void Impostor::open_session(const Member& target) {
  knock(target, space_, chain_);
  for (const wire::Frame& frame : greedy_opening()) {
    send(frame);
  }
  swarm_.run_for(1s);
}

void Impostor::send(const wire::Frame& frame) {
  swarm_.network.perform(host_, Send{connection_, frame.SerializeAsString()});
}

}  // namespace driftless::sim

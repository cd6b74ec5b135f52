#include "sim/simulator/spread.h"

#include "sim/simulator/frames.h"

namespace driftless::sim {
namespace {

constexpr int writes = 20;

/// Hands every member's grant and address to all the others, as a bundle would. Spreading them by
/// the network would be a thousand times the work of the writes that are to be measured.
void introduce_all(Swarm& swarm) {
  Parcel parcel;
  for (const Member& member : swarm.members()) {
    const Index& index = member.space().index();
    index.scan_encoded(control_range(), [&](ByteView, ByteView row) {
      if (ControlRecord record = RecordRow::decode(row).record;
          std::ranges::find(parcel.records, record) == parcel.records.end()) {
        parcel.records.push_back(std::move(record));
      }
      return true;
    });
  }
  for (Member& member : swarm.members()) {
    member.change([&](Space& space) { space.admit(parcel, origin_of(NodeId())); });
  }
}

void await_agreement(Swarm& swarm, const Range& range) {
  const auto agrees = [&](const Member& member) {
    return member.space().index().summary(range) ==
           swarm.members().front().space().index().summary(range);
  };
  for (int second = 0; !std::ranges::all_of(swarm.members(), agrees); ++second) {
    if (second == 600) {
      violate("a swarm of {} does not converge", swarm.members().size());
    }
    swarm.run_for(1s);
  }
}

}  // namespace

std::string Spread::text() const {
  return fmt::format(
      "{} nodes, per node and write: {:.2f} copies of the entry, {:.2f} of its content, "
      "{:.0f} bytes; everywhere within {:.2f} s",
      nodes, copies, blob_copies, bytes, seconds);
}

Spread measure_spread(std::size_t nodes) {
  Swarm swarm;
  swarm.defaults.dial_members = true;
  // Naming relays would send every address record round again, and they carry no write here.
  swarm.defaults.use_relays = false;
  swarm.defaults.lag = 2ms;
  const Ticket ticket = Swarm::invite(swarm.found());
  while (swarm.members().size() < nodes) {
    swarm.defaults.line.latency = 1ms + swarm.dice.up_to(20ms);
    swarm.join(ticket, {.peers = nobody});
  }
  swarm.run_for(1s);
  introduce_all(swarm);
  swarm.run_for(30s);
  await_agreement(swarm, control_range());

  Spread spread{.nodes = nodes};
  const double share = 1.0 / static_cast<double>(writes * (nodes - 1));
  watch_frames(swarm, [&](const Passage&, const wire::Frame& frame) {
    spread.copies += share * static_cast<double>(parcel_in(frame).entry_count());
    spread.blob_copies += share * static_cast<double>(blobs_in(frame).size());
  });
  const std::uint64_t before = swarm.traffic();
  for (int i = 0; i < writes; ++i) {
    const Instant start = swarm.timeline.now();
    const Blob blob = swarm.dice.among(swarm.members()).put(fmt::format("key{}", i));
    for (const Member& member : swarm.members()) {
      if (!swarm.run_until([&] { return member.holds(blob.cid); })) {
        violate("a write does not reach n{}", member.host());
      }
    }
    spread.seconds = std::max(spread.seconds,
                              std::chrono::duration<double>(swarm.timeline.now() - start).count());
    swarm.run_for(3s);
  }
  spread.bytes = share * static_cast<double>(swarm.traffic() - before);
  await_agreement(swarm, key_space());
  return spread;
}

}  // namespace driftless::sim

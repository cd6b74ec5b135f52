// One blob, one member or one full disk must not stop what has nothing to do with it.
#include <gtest/gtest.h>

#include "base/limits.h"
#include "sim/simulator/tampering.h"

namespace driftless::sim {
namespace {

wire::Frame feed_with(const Parcel& parcel) {
  wire::Frame frame;
  frame.mutable_feed()->set_parcel(parcel.encode());
  return frame;
}

TEST(Containment, ABlobThatCanNeverFitFreesNothing) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a);
  const Blob replaced = a.put("key");
  swarm.settle();
  a.put("key");
  swarm.settle();

  b.machine().act([&] { b.machine().store().set_storage_limits({.quota = 100 * kib}); });
  a.put("huge", 2 * mib);
  swarm.run_for(1min);
  EXPECT_EQ(b.missing(), 1U);
  EXPECT_TRUE(b.holds(replaced));
}

TEST(Containment, AShortageOfRoomEndsWithItsWant) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a);
  b.machine().act([&] { b.machine().store().set_storage_limits({.quota = 300 * kib}); });
  a.put("first", 200 * kib);
  swarm.settle();
  a.put("second", 200 * kib);
  swarm.run_for(10s);
  a.remove("second");
  const Blob replaced = a.put("key");
  swarm.settle();

  a.put("key");
  swarm.run_for(1min);
  EXPECT_TRUE(b.holds(replaced));
}

TEST(Containment, ARecordTooLargeToPassOnIsNotAdmitted) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a, {.access = Access::read});
  swarm.settle();
  Store& store = b.machine().store();
  AddressRecord record{.node = store.node_id(),
                       .grant = b.space().access_list().grants_of(store.node_id()).front(),
                       .timestamp = store.environment().clock() + 1};
  for (int i = 0; i < 50; ++i) {
    record.follows.add(key_range(std::to_string(i) + std::string(4000, 'x')));
  }
  const Parcel parcel{.records = {ControlRecord::sign(a.space_id(), record, store.identity())}};

  Impostor impostor(swarm, b);
  impostor.open_session(a);
  impostor.send(feed_with(parcel));
  swarm.run_for(1s);
  EXPECT_FALSE(impostor.is_connected());
  EXPECT_LT(a.space().access_list().address_of(record.node)->timestamp, record.timestamp);
}

TEST(Containment, ABlobBesideAnEntryWithoutAGrantIsNotStored) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a, {.access = Access::read});
  swarm.settle();
  const Blob junk = swarm.catalog.plain(10 * kib);
  const Entry entry{"key", id_cast<WriterId>(swarm.dice.seed()), 1, junk.cid, junk.bytes.size()};
  wire::Frame frame =
      feed_with({.sealed = seal_all(a.space_id(), {entry}, KeyPair(swarm.dice.seed()))});
  wire::Blob& attached = *frame.mutable_feed()->add_blobs();
  attached.set_hash(junk.cid.hash.encoded());
  attached.set_data(junk.bytes);

  Impostor impostor(swarm, b);
  impostor.open_session(a);
  impostor.send(frame);
  swarm.run_for(1s);
  EXPECT_EQ(a.space().totals().stashed, 1U);
  EXPECT_FALSE(a.holds(junk.cid));
}

TEST(Containment, RangesThatSwellWhenDecodedAreRefused) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a);
  swarm.settle();
  const Range range = key_range(std::string(4000, 'x'));
  Encoder items;
  Position previous;
  for (int i = 0; i < 1000; ++i) {
    items.byte(1).after(previous, range.begin).after(range.begin, range.end).varint(0);
    previous = range.end;
  }
  wire::Frame frame;
  frame.mutable_reconcile()->set_items(items.take());

  Impostor impostor(swarm, b);
  impostor.open_session(a);
  impostor.send(frame);
  swarm.run_for(1s);
  EXPECT_FALSE(impostor.is_connected());
}

TEST(Containment, AMemberCannotEscapeRevocationByMintingGrants) {
  Swarm swarm;
  Member& owner = swarm.found();
  const Ticket ticket = Swarm::invite(owner);
  const Member& member = swarm.join(ticket);
  swarm.settle();
  Parcel minted;
  const KeyPair invite_key(ticket.invite_key);
  const GrantId invite = ticket.chain.back().id(ticket.space);
  for (std::size_t i = 0; i <= limits::closing_grants; ++i) {
    const Grant grant{invite, Role::node, id_cast<PublicKey>(swarm.dice.seed())};
    minted.records.push_back(ControlRecord::sign(ticket.space, grant, invite_key));
  }

  const NodeId node = member.machine().id();
  owner.change([&](Space& space) {
    space.admit(minted, local_origin);
    revoke_member(space, node);
  });
  EXPECT_FALSE(owner.space().access_list().rights_of(node).member);
}

TEST(Containment, AMemberThatStopsSelectingIsNoCopy) {
  Swarm swarm;
  Member& a = swarm.found();
  Member& b = swarm.join(a);
  swarm.settle();
  withhold_content(swarm, a);
  a.put("key", 200 * kib);
  const auto wait = a.start(WaitTask{.copies = 1});
  swarm.run_for(1s);

  b.set_policy("none");
  EXPECT_FALSE(swarm.run_until([&] { return wait->done; }));
}

}  // namespace
}  // namespace driftless::sim

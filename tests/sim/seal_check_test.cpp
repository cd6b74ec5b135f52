// Signatures that a job checks before the engine admits their entries.
#include "sync/entries/seal_check.h"

#include <gtest/gtest.h>

#include "blobs/open.h"
#include "node/driver/signature_cache.h"
#include "store/access/membership.h"
#include "store/index/entry_builder.h"
#include "store/store.h"
#include "support/samples.h"
#include "wire.pb.h"

namespace driftless {
namespace {

struct SealCheck : testing::Test {
  SealCheck() {
    space.admit(write("first"), local_origin);
    store.environment().verify = [this](const PublicKey& key, ByteView message,
                                        const Signature& signature) {
      checked.push_back(Bytes(key.bytes()) + Bytes(message) + Bytes(signature.bytes()));
      return verify_signature(key, message, signature);
    };
  }

  Parcel write(std::string key) {
    EntryBuilder builder(space, store.authors().default_author());
    builder.add(Draft::inline_value(std::move(key), "value"));
    return builder.seal();
  }

  /// Returns that many single writes, which have not been admitted.
  Parcel single_writes(int count) {
    Parcel parcel;
    for (int i = 0; i < count; ++i) {
      parcel.sealed.push_back(write(std::to_string(i)).sealed.at(0));
    }
    return parcel;
  }

  std::function<void()> check_of(const Parcel& parcel) {
    wire::Frame frame;
    frame.set_round(1);
    frame.mutable_reconcile()->set_parcel(parcel.encode());
    return seal_check(space, frame.SerializeAsString());
  }

  std::vector<Bytes> checked;
  MemoryKv kv;
  std::unique_ptr<BlobStore> blobs = open_blobs(memory_disk());
  Store store{kv, *blobs};
  Space& space = own_space(store, "space", filled<Seed>(3));
};

TEST_F(SealCheck, AsksWhatAdmissionWillAsk) {
  const Parcel parcel = single_writes(20);

  check_of(parcel)();
  const std::vector<Bytes> ahead = std::exchange(checked, {});
  space.admit(Parcel::decode(parcel.encode()), origin_of(filled<NodeId>(4)));

  EXPECT_EQ(ahead.size(), 20);
  EXPECT_EQ(ahead, checked);
}

TEST_F(SealCheck, StopsAtAForgery) {
  Parcel parcel = single_writes(20);
  ++parcel.sealed.at(2).seal.signature.data.front();

  check_of(parcel)();

  EXPECT_EQ(checked.size(), 3);
}

TEST_F(SealCheck, IsNotWorthAJobForAFewSealsOrForNonsense) {
  EXPECT_FALSE(check_of(single_writes(5)));
  EXPECT_FALSE(seal_check(space, Bytes(1000, '\xff')));
}

TEST(SignatureCache, AGoodSignatureVouchesForNothingElse) {
  const KeyPair key(filled<Seed>(1));
  const Signature signature = key.sign("message");
  SignatureCache cache;

  for (int time = 0; time < 2; ++time) {
    EXPECT_TRUE(cache.verify(key.public_key(), "message", signature));
    EXPECT_FALSE(cache.verify(key.public_key(), "another", signature));
    EXPECT_FALSE(cache.verify(key.public_key(), "message", key.sign("another")));
    EXPECT_FALSE(cache.verify(KeyPair(filled<Seed>(2)).public_key(), "message", signature));
  }
}

}  // namespace
}  // namespace driftless

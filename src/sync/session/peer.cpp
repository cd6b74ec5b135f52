#include "sync/session/peer.h"

#include <set>

#include "base/limits.h"
#include "base/log.h"
#include "driftless/error.h"

namespace driftless {

Peer::Peer(Space& in_space, Channel& over, const Connected& connected, Terms agreed, bool is_visit)
    : space(in_space),
      channel(over),
      node(connected.peer),
      salt(connected.binding),
      terms(std::move(agreed)),
      visit(is_visit),
      whole(terms.overlap == Ranges{key_space()}),
      limited_(terms.permitted != Ranges{key_space()}),
      permitted_reachability_(terms.permitted),
      overlap_reachability_(terms.overlap) {}

bool Peer::may_know(const Hash& hash) {
  return !limited_ || permitted_reachability_.leads_to(space.content(), hash,
                                                       space.store().database().commits());
}

bool Peer::may_want(const Hash& hash) {
  return whole || (!limited_ && space.content().find(hash).kept() == 0) ||
         overlap_reachability_.leads_to(space.content(), hash, space.store().database().commits());
}

void Peer::admit(ByteView encoded, const WireBlobs& blobs) {
  if (encoded.empty()) {
    return;
  }
  Parcel parcel = Parcel::decode(encoded);
  if (terms.follows != Ranges{key_space()}) {
    for (const Sealed& sealed : parcel.sealed) {
      for (const Entry& entry : sealed.entries) {
        expect(terms.follows.contains(position_of(entry.key)), "an entry is outside the scopes");
      }
    }
  }
  entries_received += parcel.entry_count();
  const std::uint64_t stashed = space.totals().stashed;
  const Admitted admitted = space.admit(std::move(parcel), origin_of(node));
  entries_admitted += admitted.entries;
  overflowed |= admitted.overflowed;
  has_stashed = space.totals().stashed > (has_stashed ? 0 : stashed);
  hold_wanted(blobs);
}

// Whatever is not taken here is fetched like any other want.
void Peer::hold_wanted(const WireBlobs& blobs) {
  if (blobs.empty() || space.store().room() < limits::frame_bytes) {
    return;
  }
  std::set<Hash> seen;
  std::vector<StoredBlob> stored;
  for (const wire::Blob& blob : blobs) {
    const Hash hash = Hash::from_bytes(blob.hash());
    if (seen.insert(hash).second && space.content().find(hash).want != 0 &&
        Hash::of(hash.kind, blob.data()) == hash) {
      stored.push_back(space.store().blobs().put(hash, blob.data()));
    }
  }
  space.hold(stored);
}

Bytes Peer::dispatch(ParcelBuilder& builder) {
  entries_sent += builder.entries();
  return builder.finish().encode();
}

std::size_t Peer::attach_blob(const Slot& slot, std::size_t used, WireBlobs& blobs) {
  const Cid* cid = slot.entry.blob();
  if (cid == nullptr || !selects.contains(position_of(slot.entry.key))) {
    return 0;
  }
  // Content that was here before its entry, as in a rename, is most likely there already too.
  const ContentRow row = space.content().find(cid->hash);
  if (row.held_seq < slot.seq || row.size > limits::small_blob_bytes ||
      used + row.size > limits::frame_budget_bytes) {
    return 0;
  }
  auto bytes = read_whole(space, space.store().blobs().pin(cid->hash, *row.location));
  if (!bytes) {
    return 0;
  }
  wire::Blob& blob = *blobs.Add();
  blob.set_hash(cid->hash.encoded());
  blob.set_data(std::move(*bytes));
  return blob.ByteSizeLong();
}

std::optional<Bytes> read_whole(Space& space, const StoredBlob& blob) {
  std::optional<Bytes> bytes;
  try_reading(space, blob,
              [&] { bytes = space.store().blobs().read(blob, 0, blob.location.size); });
  return bytes;
}

bool try_reading(Space& space, const StoredBlob& blob, const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    log::warn("cannot serve blob {}: {}", blob.hash.digest.hex(), error.what());
    if (error.code() == ErrorCode::corrupt) {
      space.drop({&blob, 1});
    }
    return false;
  }
}

}  // namespace driftless

// Taking in answers and content.
#include <algorithm>

#include "base/limits.h"
#include "base/log.h"
#include "driftless/error.h"
#include "store/store.h"
#include "sync/fetch/fetcher.h"
#include "sync/session/packed.h"

namespace driftless {

void Fetcher::receive(ConnectionId session, const wire::Answer& message, Instant now) {
  RemoteProvider& provider = providers_.at(session);
  for (const auto& [hash, size] : provider.want_sender.receive(message)) {
    offer(provider, hash, space_.content().find(hash), {size});
  }
  provider.delivered(0, now);
}

void Fetcher::receive(ConnectionId session, const wire::Feed& message) {
  RemoteProvider& provider = providers_.at(session);
  provider.want_sender.peer_moved();
  offer_holdings(provider, message.held());
}

void Fetcher::receive(ConnectionId session, const wire::Have& message) {
  RemoteProvider& provider = providers_.at(session);
  const Hash hash = Hash::from_bytes(message.hash());
  expect(message.runs_size() % 2 == 0 && is_large(hash, message.size()) &&
             static_cast<std::size_t>(message.runs_size()) <= 2 * limits::have_runs,
         "it has a part of a blob that makes no sense");
  Groups groups;
  for (int i = 0; i < message.runs_size(); i += 2) {
    groups.add({message.runs(i), message.runs(i) + message.runs(i + 1)});
  }
  // It would set room aside on its word alone, so the word must agree with the entry.
  if (const ContentRow row = space_.content().find(hash);
      !groups.empty() && (row.size == 0 || row.size == message.size())) {
    offer(provider, hash, row, {message.size(), std::move(groups)});
  }
}

void Fetcher::receive(ConnectionId session, const wire::Blobs& message, Instant now) {
  RemoteProvider& provider = providers_.at(session);
  // Neither scraps nor what was not asked for are progress, or they would keep a request from
  // going to another peer.
  const bool is_full = message.ByteSizeLong() >= limits::group_bytes / 2;
  for (const wire::Blob& blob : message.blobs()) {
    const Hash hash = Hash::from_bytes(blob.hash());
    Bytes& unfinished = provider.unfinished_blob;
    expect(unfinished.size() + blob.data().size() <= limits::block_bytes, "a block is too large");
    if ((is_full || !blob.continued()) &&
        (provider.is_sending(hash) || walker_.awaits(provider, hash))) {
      provider.delivered(blob.data().size() + 1, now);
    }
    if (!blob.continued() && unfinished.empty()) {
      take_blob(provider, hash, blob.data(), now);
    } else if (unfinished += blob.data(); !blob.continued()) {
      take_blob(provider, hash, std::exchange(unfinished, {}), now);
    }
  }
  for (Decoder in(message.lacking(), "list of hashes"); !in.done();) {
    const Hash hash = Hash::decode(in);
    if (provider.is_sending_in_slices(hash)) {
      provider.slices_refused();
      make_ready(hash);
      continue;
    }
    provider.end_all(hash);
    if (const auto offer = provider.offers.find(hash); offer != provider.offers.end()) {
      provider.want_sender.failed({offer->second, hash}, now);
      withdraw(provider, hash);
    }
  }
  if (message.walk_ended()) {
    provider.walking = false;
    walker_.end(provider);
    // The frontier is wanted only once the blocks before it are held and counted.
    flush(now);
    while (space_.totals().growing > 0) {
      space_.work();
    }
    offer_holdings(provider, message.frontier());
  }
  provider.delivered(0, now);
}

void Fetcher::take_blob(RemoteProvider& provider, const Hash& hash, ByteView bytes, Instant now) {
  provider.end_whole(hash);
  if (!trusts(provider, now)) {
    return;
  }
  if (Hash::of(hash.kind, bytes) != hash) {
    penalize(provider, hash, now);
    return;
  }
  const bool walked = walker_.expects(provider, hash, bytes);
  if (!fetches_.contains(hash) && !(walked && reserve_room(hash, bytes.size()))) {
    return;
  }
  if (try_storing([&] { arrived_.push_back(space_.store().blobs().put(hash, bytes)); }, now)) {
    verified_bytes_ += bytes.size();
  }
}

void Fetcher::receive(ConnectionId session, const wire::Slice& message, Instant now) {
  RemoteProvider& provider = providers_.at(session);
  const Hash hash = Hash::from_bytes(message.range().hash());
  if (provider.is_sending_in_slices(hash)) {
    if (const auto bytes = provider.add_slice(message, now)) {
      take_blob(provider, hash, *bytes, now);
    }
    return;
  }
  const GroupRange groups = groups_in(message.range());
  const bool was_owed = provider.requested(hash, message.range().outline()).contains(groups.begin);
  provider.end_range(hash, groups, message.range().outline());
  provider.delivered(was_owed ? message.data().size() + message.proof().size() : 0, now);
  const auto found = downloads_.find(hash);
  if (!trusts(provider, now)) {
    return;
  }
  if (found == downloads_.end() || found->second.size() != message.range().size()) {
    make_ready(hash);
    return;
  }
  Download& download = found->second;
  const std::uint64_t before = download.verified_bytes();
  try {
    try_storing([&] { download.add(message); }, now);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::corrupt) {
      throw;
    }
    penalize(provider, hash, now);
    return;
  }
  verified_bytes_ += download.verified_bytes() - before;
  if (download.complete()) {
    finish(hash, now);
  } else if (message.range().outline() || !provider.is_sending(hash)) {
    make_ready(hash);
  }
}

void Fetcher::finish(const Hash& hash, Instant now) {
  const auto download = downloads_.extract(hash);
  try_storing([&] { arrived_.push_back(download.mapped().partial()->finish()); }, now);
}

void Fetcher::penalize(RemoteProvider& provider, const Hash& hash, Instant now) {
  log::warn("{} sent wrong bytes for {}", provider.peer.node.hex(), hash.digest.hex());
  Ban& ban = banned_[provider.peer.node];
  const Duration pause = limits::first_ban * (1U << std::min(ban.offences++, 16U));
  ban.until = now + std::min<Duration>(pause, limits::ask_again_last);
  // Nothing else that it owes is waited for.
  for (const auto& [offered, number] : provider.offers) {
    provider.end_all(offered);
  }
  walker_.end(provider);
  make_all_ready();
}

void Fetcher::flush(Instant now) {
  if (!arrived_.empty()) {
    try_storing([&] { space_.hold(std::exchange(arrived_, {})); }, now);
  }
}

bool Fetcher::try_storing(const std::function<void()>& write, Instant now) {
  try {
    write();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_space) {
      throw;
    }
    if (now >= paused_until_) {
      log::warn("downloads are paused: {}", error.what());
    }
    paused_until_ = now + limits::room_check_every;
    write_failed_ = true;
    return false;
  }
}

}  // namespace driftless

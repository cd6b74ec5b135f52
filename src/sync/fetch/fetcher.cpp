// Who offers what. fetcher_request.cpp asks for it, and fetcher_receive.cpp takes it in.
#include "sync/fetch/fetcher.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"
#include "store/content/collector.h"
#include "sync/session/packed.h"

namespace driftless {

void Fetcher::add(Peer& peer, WantNumber refused) {
  std::optional<ShortLink> before;
  if (auto link = short_links_.extract(peer.node)) {
    before = std::move(link.mapped());
  }
  RemoteProvider& provider =
      providers_.try_emplace(peer.channel.id(), peer, refused, std::move(before)).first->second;
  for (const auto& [hash, task] : demands_) {
    provider.want_sender.demand(hash);
  }
}

void Fetcher::remove(ConnectionId session) {
  const auto found = providers_.find(session);
  if (found == providers_.end()) {
    return;
  }
  RemoteProvider& provider = found->second;
  if (auto link = provider.hand_over()) {
    short_links_.insert_or_assign(provider.peer.node, std::move(*link));
  }
  walker_.end(provider);
  while (!provider.offers.empty()) {
    withdraw(provider, Hash(provider.offers.begin()->first));
  }
  providers_.erase(found);
}

void Fetcher::demand(const std::shared_ptr<DemandTask>& task) {
  demands_.emplace(task->hash, task);
  for (auto& [session, provider] : providers_) {
    provider.want_sender.demand(task->hash);
  }
  make_ready(task->hash);
}

// A want that went and is back has a new number, and so is asked for anew like any other.
void Fetcher::note(const CommitEffects& effects) {
  for (const Hash& hash : effects.settled) {
    const bool demanded = is_demanded(hash);
    const ContentRow row =
        demanded || downloads_.contains(hash) ? space_.content().find(hash) : ContentRow();
    forget(hash, row.want != 0);
    for (auto& [session, provider] : providers_) {
      if (demanded && !row.held()) {
        provider.want_sender.demand(hash);
      }
    }
  }
}

void Fetcher::forget(const Hash& hash, bool keep_progress) {
  if (const auto download = downloads_.find(hash);
      download != downloads_.end() && !keep_progress && !is_demanded(hash)) {
    download->second.partial()->discard();
  }
  if (!is_demanded(hash)) {
    downloads_.erase(hash);
  }
  fetches_.erase(hash);
  waiting_for_room_.erase(hash);
  for (auto& [session, provider] : providers_) {
    provider.forget(hash);
  }
  for (auto& [node, link] : short_links_) {
    if (link.blob && link.blob->hash == hash) {
      link.blob.reset();
    }
  }
}

void Fetcher::offer(RemoteProvider& provider, const Hash& hash, const ContentRow& row,
                    Source source) {
  const std::uint64_t largest =
      hash.kind == HashKind::blake3 ? limits::blob_bytes : limits::block_bytes;
  expect(source.size <= largest, "it offers a blob that is too large");
  if (row.held() || (row.want == 0 && !is_demanded(hash)) || !provider.peer.may_know(hash)) {
    return;
  }
  if (row.want != 0 && !provider.offers.contains(hash) &&
      (provider.offers.size() >= 2 * limits::offers || row.want > walker_.ceiling())) {
    provider.want_sender.rewind(row.want);
    return;
  }
  Fetch& fetch = fetches_[hash];
  fetch.number = row.want;
  fetch.codec = row.selected_codec();
  fetch.basis = row.basis;
  fetch.stated_size = row.size;
  provider.offers[hash] = row.want;
  const auto [known, added] = fetch.sources.try_emplace(provider.peer.channel.id(), source);
  if (added || is_large(hash, source.size) || is_large(hash, known->second.size)) {
    known->second = std::move(source);
    make_ready(hash);
  }
}

void Fetcher::offer_holdings(RemoteProvider& provider, ByteView packed) {
  for (const auto& [short_id, size] : unpack_holdings(packed)) {
    if (space_.totals().missing > 0) {
      for (const auto& [hash, row] : space_.content().matching(short_id)) {
        offer(provider, hash, row, {size});
      }
    }
    for (const auto& [hash, task] : demands_) {
      if (hash.digest.bytes().starts_with(short_id)) {
        offer(provider, hash, space_.content().find(hash), {size});
      }
    }
  }
}

void Fetcher::withdraw(RemoteProvider& provider, const Hash& hash) {
  provider.offers.erase(hash);
  const auto fetch = fetches_.find(hash);
  if (fetch == fetches_.end()) {
    return;
  }
  fetch->second.sources.erase(provider.peer.channel.id());
  if (!fetch->second.sources.empty()) {
    make_ready(hash);
    return;
  }
  fetches_.erase(fetch);
  waiting_for_room_.erase(hash);
  if (!is_demanded(hash)) {
    downloads_.erase(hash);
  }
}

void Fetcher::make_ready(const Hash& hash) {
  const auto found = fetches_.find(hash);
  if (found == fetches_.end()) {
    return;
  }
  const Fetch& fetch = found->second;
  const bool urgent = is_demanded(hash);
  for (const auto& [session, source] : fetch.sources) {
    RemoteProvider& provider = providers_.at(session);
    if (is_large(hash, source.size)) {
      provider.ready_large.emplace(urgent ? 0 : std::bit_width(source.size / mib) + 1, fetch.number,
                                   hash);
    } else if (urgent) {
      provider.ready_whole.push_front(hash);
    } else {
      (has_links(fetch.codec) ? provider.ready_blocks : provider.ready_whole).push_back(hash);
    }
  }
}

void Fetcher::make_all_ready() {
  for (auto& [session, provider] : providers_) {
    provider.ready_whole.clear();
    provider.ready_blocks.clear();
  }
  for (const auto& [hash, fetch] : fetches_) {
    make_ready(hash);
  }
}

Groups Fetcher::demanded_groups(const Hash& hash, GroupRange all) const {
  Groups groups;
  for (auto [each, last] = demands_.equal_range(hash); each != last; ++each) {
    if (const auto task = each->second.lock()) {
      groups.add(task->groups.value_or(all));
    }
  }
  return groups & Groups{all};
}

void Fetcher::update_demands() {
  for (auto each = demands_.begin(); each != demands_.end();) {
    const Hash hash = each->first;
    const auto task = each->second.lock();
    const ContentRow row = space_.content().find(hash);
    if (task && !row.held()) {
      if (const auto download = downloads_.find(hash); download != downloads_.end()) {
        task->bytes = download->second.verified_bytes();
        if (task->groups && download->second.groups().covers({*task->groups})) {
          task->done = true;
          task->partial = download->second.partial();
        }
      }
      ++each;
      continue;
    }
    if (task) {
      task->done = true;
    }
    each = demands_.erase(each);
    if (!is_demanded(hash) && row.want == 0) {
      forget(hash, true);
    } else if (!is_demanded(hash) && !fetches_.contains(hash)) {
      downloads_.erase(hash);
    }
  }
}

bool Fetcher::trusts(const RemoteProvider& provider, Instant now) const {
  const auto ban = banned_.find(provider.peer.node);
  return ban == banned_.end() || ban->second.until <= now;
}

bool Fetcher::is_provided(const Hash& hash, Instant now) const {
  const auto fetch = fetches_.find(hash);
  return fetch != fetches_.end() && std::ranges::any_of(fetch->second.sources, [&](auto& source) {
           const RemoteProvider& provider = providers_.at(source.first);
           // An invented size that cannot fit must not pass for a provider.
           const bool doubtful =
               waiting_for_room_.contains(hash) && source.second.size != fetch->second.stated_size;
           return !doubtful && !provider.silent() && trusts(provider, now) &&
                  (!source.second.groups || provider.is_sending(hash));
         });
}

bool Fetcher::exhausted(ConnectionId session, Instant now) const {
  const RemoteProvider& provider = providers_.at(session);
  if (provider.has_requests() || provider.want_sender.awaits_answer() || !arrived_.empty()) {
    return false;
  }
  return room_needed() || !trusts(provider, now) ||
         (provider.want_sender.idle() &&
          std::ranges::all_of(provider.offers, [&](const auto& offer) {
            const Fetch& fetch = fetches_.at(offer.first);
            return fetch.number == 0 || fetch.sources.at(session).groups.has_value();
          }));
}

bool Fetcher::has_requests() const {
  return std::ranges::any_of(providers_,
                             [](const auto& each) { return each.second.has_requests(); });
}

bool Fetcher::all_have_answered() const {
  return std::ranges::all_of(providers_, [&](const auto& each) {
    const RemoteProvider& provider = each.second;
    return provider.want_sender.idle() || provider.silent() ||
           !(provider.has_requests() || room_needed());
  });
}

std::optional<std::uint64_t> Fetcher::room_needed() const {
  if (write_failed_) {
    return 0;
  }
  return waiting_for_room_.empty() ? std::nullopt : std::optional(least_needed_);
}

std::optional<Want> Fetcher::unprovided_want(WantNumber ceiling, Instant now) const {
  std::optional<Want> found;
  const auto visit = [&](const Want& want) {
    if (want.number <= ceiling && !is_provided(want.hash, now)) {
      found = want;
    }
    return !found;
  };
  if (all_have_answered()) {
    space_.content().wants(0, visit, Direction::backward);
  }
  return found;
}

std::optional<Hash> Fetcher::unprovided_demand(Instant now) const {
  for (const auto& [hash, weak] : demands_) {
    if (const auto task = weak.lock(); task && !task->done && !is_provided(hash, now)) {
      return hash;
    }
  }
  return std::nullopt;
}

Explanation Fetcher::explain(const Hash& hash, Instant now) const {
  const ContentRow row = space_.content().find(hash);
  const auto fetch = fetches_.find(hash);
  const auto download = downloads_.find(hash);
  Explanation why{.done = download != downloads_.end() ? download->second.verified_bytes() : 0,
                  .size = row.size};
  bool asking = false;
  bool failing = false;
  bool sending = false;
  for (const auto& [session, provider] : providers_) {
    std::string_view answer = provider.want_sender.answer_for({row.want, hash});
    if (provider.offers.contains(hash)) {
      answer = fetch->second.sources.at(session).groups ? "partial" : "whole";
    }
    if (answer != "no" && (provider.silent() || !trusts(provider, now))) {
      answer = provider.silent() ? "silent" : "failed";
    }
    asking |= answer == "asking";
    failing |= answer == "silent" || answer == "failed";
    sending |= provider.is_sending(hash);
    why.peers.push_back({.node = provider.peer.node, .answer = std::string(answer)});
  }
  if (!sending &&
      (write_failed_ || waiting_for_room_.contains(hash) || (room_needed() && asking))) {
    why.state = "no-space";
    why.next = "It is fetched as soon as the quota and the disk have room for it.";
  } else if (is_provided(hash, now) || asking) {
    why.state = "fetching";
    why.next = is_provided(hash, now) ? "It is on its way." : "The peers are being asked.";
  } else if (failing) {
    why.state = "backoff";
    why.next = "A peer that has it failed to give it, and is tried again after a pause.";
  } else {
    why.state = "no-provider";
    why.next = "It is fetched as soon as a peer that has it connects, or a connected one gets it.";
  }
  return why;
}

}  // namespace driftless

// Choosing what to request of whom.
#include <algorithm>

#include "base/limits.h"
#include "store/content/collector.h"
#include "sync/fetch/fetcher.h"

namespace driftless {

void Fetcher::poll(Instant now) {
  room_.reset();
  update_demands();
  const bool paused = !outbox_.is_due(paused_until_, now);
  if (const auto needed = room_needed(); needed && !paused && free_room() >= *needed) {
    waiting_for_room_.clear();
    write_failed_ = false;
    make_all_ready();
  }
  for (auto& [session, provider] : providers_) {
    if (provider.check_progress(now)) {
      walker_.end(provider);
      make_all_ready();
    }
  }
  const auto busy = std::ranges::count_if(
      providers_, [](const auto& each) { return each.second.has_requests(); });
  const std::uint64_t share = limits::window_last_bytes / std::max<std::uint64_t>(1, busy / 2);

  for (auto& [session, provider] : providers_) {
    if (!provider.in_slow_start()) {
      provider.want_sender.poll(now, walker_.ceiling(), provider.offers, false);
    }
  }
  for (auto& [session, provider] : providers_) {
    if (!trusts(provider, now)) {
      outbox_.wake_at(banned_.at(provider.peer.node).until);
    } else if (!provider.silent() && !paused) {
      request_content(provider, provider.window(share), now);
    }
    // Where little gets through, questions wait until the content on offer has come.
    if (provider.in_slow_start() && !provider.has_requests()) {
      provider.want_sender.poll(now, walker_.ceiling(), provider.offers, true);
    }
    provider.check_progress(now);
  }
  // Nothing tells of room that another program frees.
  if (room_needed()) {
    outbox_.wake_at(now + limits::room_check_every);
  }
  if (!arrived_.empty()) {
    outbox_.wake_at(now);
  }
  report_downloads(now);
}

void Fetcher::request_content(RemoteProvider& provider, std::uint64_t window, Instant now) {
  if (provider.in_slow_start()) {
    // A walk brings blocks of any size.
    request_wholes(provider, provider.ready_blocks, window);
  } else {
    request_walk(provider, window);
  }
  request_wholes(provider, provider.ready_whole, window);
  auto& ready = provider.ready_large;
  while (!ready.empty() && request_ranges(provider, std::get<Hash>(*ready.begin()), window, now)) {
    ready.erase(ready.begin());
  }
}

void Fetcher::request_wholes(RemoteProvider& provider, std::deque<Hash>& ready,
                             std::uint64_t window) {
  for (std::vector<Hash> hashes; !(hashes = claim(provider, ready, window)).empty();) {
    Encoder packed;
    for (const Hash& hash : hashes) {
      hash.encode(packed);
    }
    wire::Frame frame;
    frame.mutable_get()->set_hashes(packed.take());
    provider.peer.channel.send(frame);
  }
}

void Fetcher::request_walk(RemoteProvider& provider, std::uint64_t window) {
  if (walker_.active() || provider.walking) {
    return;
  }
  std::vector<Walker::Root> roots;
  for (const Hash& hash : claim(provider, provider.ready_blocks, window)) {
    const Fetch& fetch = fetches_.at(hash);
    roots.push_back({{fetch.codec, hash}, fetch.basis});
  }
  if (!roots.empty()) {
    walker_.start(provider, roots);
  }
}

std::vector<Hash> Fetcher::claim(RemoteProvider& provider, std::deque<Hash>& ready,
                                 std::uint64_t window) {
  std::vector<Hash> claimed;
  for (;
       !ready.empty() && claimed.size() < limits::ask_page && provider.can_request_whole(window, 0);
       ready.pop_front()) {
    const Hash& hash = ready.front();
    if (!provider.offers.contains(hash) || provider.is_sending(hash)) {
      continue;
    }
    const auto& sources = fetches_.at(hash).sources;
    const std::uint64_t size = sources.at(provider.peer.channel.id()).size;
    const bool taken = std::ranges::any_of(sources, [&](const auto& source) {
      const RemoteProvider& other = providers_.at(source.first);
      return !other.silent() && !is_large(hash, source.second.size) && other.is_sending(hash);
    });
    if (taken || is_large(hash, size)) {
      continue;
    }
    if (!provider.can_request_whole(window, size)) {
      break;
    }
    if (!reserve_room(hash, size)) {
      continue;
    }
    if (provider.prefers_slices(hash, size)) {
      provider.request_in_slices(hash, size);
    } else {
      provider.request_whole(hash, size);
      claimed.push_back(hash);
    }
  }
  return claimed;
}

bool Fetcher::request_ranges(RemoteProvider& provider, const Hash& hash, std::uint64_t window,
                             Instant now) {
  const bool slow_start = provider.in_slow_start();
  const std::uint64_t slices =
      std::min(window / 4, limits::request_bytes) / limits::group_bytes / limits::slice_groups;
  const std::uint64_t most = slow_start ? 1 : slices * limits::slice_groups;
  const std::uint64_t most_outlined =
      slow_start ? limits::slow_start_outline_groups : limits::outline_groups;
  const auto has_window = [&] {
    return provider.can_request_range(window, most * limits::group_bytes);
  };
  if (!has_window()) {
    return false;
  }
  if (!provider.offers.contains(hash)) {
    return true;
  }
  const Fetch& fetch = fetches_.at(hash);
  const Source& source = fetch.sources.at(provider.peer.channel.id());
  Download* download =
      is_large(hash, source.size) ? open_download(hash, source.size, now) : nullptr;
  if (download == nullptr) {
    return true;
  }

  const Groups urgent = demanded_groups(hash, download->all()) - download->groups();
  Groups needed = fetch.number != 0 ? Groups{download->all()} - download->groups() : urgent;
  Groups outlines;
  // Only a whole blob gives outlines. Without such a source, bytes are better than nothing.
  if (std::ranges::any_of(fetch.sources, [&](const auto& each) {
        return !each.second.groups && trusts(providers_.at(each.first), now) &&
               !providers_.at(each.first).silent();
      })) {
    outlines = needed & download->to_outline();
    needed = needed - outlines;
  }
  Groups free_outlines = source.groups ? Groups() : unclaimed(outlines, provider, hash, true);
  Groups free = unclaimed(source.groups ? needed & *source.groups : needed, provider, hash, false);
  while (!(free.empty() && free_outlines.empty()) && has_window()) {
    const bool outline = free.empty();
    const Groups first = free & urgent;
    const GroupRange groups = outline ? download->pick(free_outlines, most_outlined)
                                      : download->pick(first.empty() ? free : first, most);
    provider.request_range(hash, source.size, groups, outline);
    (outline ? free_outlines : free).remove(groups);
  }
  return free.empty() && free_outlines.empty();
}

Groups Fetcher::unclaimed(Groups groups, const RemoteProvider& asking, const Hash& hash,
                          bool outline) const {
  for (const auto& [session, source] : fetches_.at(hash).sources) {
    if (const RemoteProvider& other = providers_.at(session);
        &other == &asking || !other.silent()) {
      groups = std::move(groups) - other.requested(hash, outline);
    }
  }
  return groups;
}

Download* Fetcher::open_download(const Hash& hash, std::uint64_t size, Instant now) {
  const Fetch& fetch = fetches_.at(hash);
  if (const auto open = downloads_.find(hash); open != downloads_.end()) {
    if (open->second.size() == size) {
      return &open->second;
    }
    // Providers disagree on the size, which only the last group proves. One claim at a time.
    const bool in_hand = std::ranges::any_of(fetch.sources, [&](const auto& each) {
      const RemoteProvider& other = providers_.at(each.first);
      return each.second.size == open->second.size() && !each.second.groups && !other.silent() &&
             trusts(other, now);
    });
    if (in_hand || open->second.partial().use_count() > 1) {
      return nullptr;
    }
    downloads_.erase(open);
  }

  const bool in_part = fetch.number == 0 && demanded_groups(hash, {0, group_count(size)}) !=
                                                Groups{{0, group_count(size)}};
  const auto resumes = [&] {
    const auto names = space_.store().blobs().idle_partials();
    return std::ranges::find(names, partial_name(space_, hash)) != names.end();
  };
  if (!room_) {
    room_ = free_room();
  }
  // What is on the disk already needs no room, so a download that resumes is opened to see.
  if (!in_part && size > *room_ && (size <= limits::packed_blob_bytes || !resumes())) {
    reserve_room(hash, size);
    return nullptr;
  }
  std::optional<Download> opened;
  if (!try_storing([&] { opened.emplace(space_, hash, size, fetch.basis); }, now) ||
      !reserve_room(hash, in_part ? 0 : size - opened->verified_bytes())) {
    return nullptr;
  }
  if (providers_.size() > 1 && size > limits::packed_blob_bytes) {
    opened->scatter(space_.store().environment().random);
  }
  Download& download = downloads_.emplace(hash, std::move(*opened)).first->second;
  // It was all here, and only a kill kept it from being held.
  if (download.complete()) {
    finish(hash, now);
    return nullptr;
  }
  if (is_demanded(hash)) {
    outbox_.wake_at(now);
  }
  return &download;
}

bool Fetcher::reserve_room(const Hash& hash, std::uint64_t bytes) {
  if (!room_) {
    room_ = free_room();
  }
  if (bytes > *room_) {
    if (fetches_.contains(hash)) {
      least_needed_ = waiting_for_room_.empty() ? bytes : std::min(least_needed_, bytes);
      waiting_for_room_.insert(hash);
    }
    return false;
  }
  *room_ -= bytes;
  return true;
}

std::uint64_t Fetcher::free_room() const {
  std::uint64_t promised = 0;
  for (const auto& [session, provider] : providers_) {
    promised += provider.whole_bytes();
  }
  for (const auto& [hash, download] : downloads_) {
    promised += download.size();
  }
  const std::uint64_t room = space_.store().room();
  return room - std::min(room, promised);
}

void Fetcher::report_downloads(Instant now) {
  for (auto& [hash, download] : downloads_) {
    if (download.size() <= limits::packed_blob_bytes) {
      continue;
    }
    const bool resting = std::ranges::none_of(
        providers_, [&](const auto& each) { return each.second.is_sending(hash); });
    if (download.take_growth(resting)) {
      wire::Frame frame;
      *frame.mutable_have() = download.have();
      const auto fetch = fetches_.find(hash);
      for (auto& [session, provider] : providers_) {
        const bool has_it =
            provider.offers.contains(hash) && !fetch->second.sources.at(session).groups;
        if (!has_it && provider.peer.was_refused && provider.peer.channel.has_room() &&
            provider.peer.may_want(hash)) {
          provider.peer.channel.send(frame);
        }
      }
    }
    if (download.take_progress(now)) {
      Event event{.type = Event::Type::progress,
                  .hash = hash.digest.hex(),
                  .size = download.size(),
                  .done = download.verified_bytes()};
      space_.content().referrers(hash, [&](const Referrer& referrer) {
        event.key = referrer.block ? "" : key_at(referrer.position);
        return false;
      });
      outbox_.notify(space_.id(), std::move(event));
    }
  }
}

}  // namespace driftless

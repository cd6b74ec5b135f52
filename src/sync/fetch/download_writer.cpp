#include "sync/fetch/download_writer.h"

#include <algorithm>

#include "base/limits.h"
#include "base/log.h"
#include "driftless/error.h"
#include "store/content/collector.h"
#include "store/store.h"

namespace driftless {

bool DownloadWriter::poll(Instant now) {
  room_.reset();
  const bool paused = !outbox_.is_due(paused_until_, now);
  if (const auto needed = room_needed(); needed && !paused && free_room() >= *needed) {
    table_.waiting_for_room.clear();
    write_failed_ = false;
    table_.make_all_ready();
  }
  return !paused;
}

bool DownloadWriter::put(const Hash& hash, ByteView bytes, Instant now) {
  return try_storing([&] { arrived_.push_back(space_.store().blobs().put(hash, bytes)); }, now);
}

std::optional<std::uint64_t> DownloadWriter::room_needed() const {
  if (write_failed_) {
    return 0;
  }
  return table_.waiting_for_room.empty() ? std::nullopt : std::optional(least_needed_);
}

void DownloadWriter::finish(const Hash& hash, Instant now) {
  const auto download = table_.downloads.extract(hash);
  try_storing([&] { arrived_.push_back(download.mapped().partial()->finish()); }, now);
}

void DownloadWriter::flush(Instant now) {
  if (!arrived_.empty()) {
    try_storing([&] { space_.hold(std::exchange(arrived_, {})); }, now);
  }
}

bool DownloadWriter::try_storing(const std::function<void()>& write, Instant now) {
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

Download* DownloadWriter::open_download(const Hash& hash, std::uint64_t size, Instant now) {
  const auto& fetch = table_.fetches.at(hash);
  if (const auto open = table_.downloads.find(hash); open != table_.downloads.end()) {
    if (open->second.size() == size) {
      return &open->second;
    }
    // Providers disagree on the size, which only the last group proves. Each is tried in turn.
    const bool in_hand = std::ranges::any_of(fetch.sources, [&](const auto& each) {
      const RemoteProvider& other = table_.providers.at(each.first);
      return each.second.size == open->second.size() && !each.second.groups && !other.silent() &&
             table_.trusts(other, now);
    });
    if (in_hand || open->second.partial().use_count() > 1) {
      return nullptr;
    }
    table_.downloads.erase(open);
  }

  const bool in_part = fetch.number == 0 && table_.demanded_groups(hash, {0, group_count(size)}) !=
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
  if (table_.providers.size() > 1 && size > limits::packed_blob_bytes) {
    opened->scatter(space_.store().environment().random);
  }
  Download& download = table_.downloads.emplace(hash, std::move(*opened)).first->second;
  // The blob was complete on disk, and only a kill kept it from being held.
  if (download.complete()) {
    finish(hash, now);
    return nullptr;
  }
  if (table_.is_demanded(hash)) {
    outbox_.wake_at(now);
  }
  return &download;
}

bool DownloadWriter::reserve_room(const Hash& hash, std::uint64_t bytes) {
  if (!room_) {
    room_ = free_room();
  }
  if (bytes > *room_) {
    if (table_.fetches.contains(hash)) {
      least_needed_ = table_.waiting_for_room.empty() ? bytes : std::min(least_needed_, bytes);
      table_.waiting_for_room.insert(hash);
    }
    return false;
  }
  *room_ -= bytes;
  return true;
}

std::uint64_t DownloadWriter::free_room() const {
  std::uint64_t promised = 0;
  for (const auto& [session, provider] : table_.providers) {
    promised += provider.whole_bytes();
  }
  for (const auto& [hash, download] : table_.downloads) {
    promised += download.size();
  }
  const std::uint64_t room = space_.store().room();
  return room - std::min(room, promised);
}

}  // namespace driftless

#include "store/content/collector.h"

#include <charconv>
#include <map>

#include "base/fail.h"
#include "base/limits.h"

namespace driftless {
namespace {

Space* find_numbered(const Store& store, std::uint64_t number) {
  for (const auto& [id, space] : store.spaces()) {
    if (space->number() == number) {
      return space.get();
    }
  }
  return nullptr;
}

Cleanup cleanup_in(ByteView row) { return static_cast<Cleanup>(Decoder(row, "slack row").byte()); }

/// The rows that named a file are made durable first, or a power cut could bring them back.
void remove_file(Store& store, FileId file, Cleanup cleanup) {
  store.sync();
  if (cleanup == Cleanup::remove_bytes) {
    store.blobs().remove_bytes(file);
  } else {
    store.blobs().remove(file);
    store.tables().files.erase(number_key(file));
  }
  store.tables().cleanup.erase(number_key(file));
  store.database().commit();
}

bool is_wanted_partial(const Store& store, std::string_view name) {
  std::uint64_t number = 0;
  const auto [digest, error] = std::from_chars(name.begin(), name.end(), number);
  const Space* space = find_numbered(store, number);
  const std::string_view hex(digest, name.end());
  if (space == nullptr || hex.size() != 1 + 2 * Digest::size) {
    return false;
  }
  return space->content().find({HashKind::blake3, Digest::parse(hex.substr(1))}).want != 0;
}

}  // namespace

std::string partial_name(const Space& space, const Hash& hash) {
  return fmt::format("{}-{}", space.number(), hash.digest.hex());
}

void remove_released_files(Store& store) {
  if (!store.files().take_removable()) {
    return;
  }
  for (const auto& [key, row] : store.tables().cleanup.first(SIZE_MAX)) {
    if (cleanup_in(row) != Cleanup::compact) {
      remove_file(store, key_number(key), cleanup_in(row));
    }
  }
}

Collector::Collector(Store& store, Reason reason) : store_(store), reason_(reason) {
  if (reason == Reason::asked) {
    unchecked_files_ = store.blobs().files();
  }
}

bool Collector::step() {
  for (const auto& [id, space] : store_.spaces()) {
    // Until the queues are empty, a count of zero may only be waiting for its increment.
    if (space->has_work()) {
      space->work();
      return true;
    }
    if (drop_garbage(*space)) {
      return true;
    }
  }
  if (clear_next_file() || remove_unnamed_files()) {
    return true;
  }
  if (reason_ != Reason::routine) {
    remove_unwanted_partials();
  }
  return false;
}

bool Collector::drop_garbage(Space& space) {
  const Timestamp now = store_.environment().clock();
  std::vector<StoredBlob> blobs;
  for (const GarbageReason reason :
       {GarbageReason::replaced, GarbageReason::voided, GarbageReason::loose}) {
    const bool at_once = (reason == GarbageReason::replaced && reason_ != Reason::routine) ||
                         (reason == GarbageReason::voided && reason_ == Reason::full);
    const Bytes from = garbage_key({}, {reason, 0});
    const Bytes to = garbage_key({}, {reason, at_once ? UINT64_MAX : now});
    for (const auto& [key, row] : space.tables().garbage.first(limits::cascade_step, {from, to})) {
      const Hash hash = Hash::from_bytes(ByteView(key).substr(1 + sizeof(Timestamp)));
      if (const ContentRow found = space.content().find(hash);
          found.location && found.kept() == 0) {
        blobs.push_back({hash, *found.location});
      }
    }
  }
  freed_ += blobs.empty() ? 0 : space.drop(blobs);
  return !blobs.empty();
}

bool Collector::clear_next_file() {
  const auto rows = store_.tables().cleanup.first(1, {.begin = number_key(next_file_)});
  if (rows.empty()) {
    return false;
  }
  const FileId file = key_number(rows.front().first);
  const Cleanup cleanup = cleanup_in(rows.front().second);
  bool removable = true;
  if (cleanup == Cleanup::compact) {
    const auto row = store_.tables().files.get(number_key(file));
    const FileUse use = row ? FileUse::decode(*row) : FileUse();
    const std::uint64_t worth = reason_ == Reason::routine ? 2 : 16;
    removable = (use.total - use.live) * worth >= use.total;
    if (removable) {
      store_.blobs().close_pack(file);
      if (!empty_pack(file)) {
        return true;
      }
      removable = !store_.blobs().in_use(file);
    }
  }
  if (removable) {
    remove_file(store_, file, cleanup);
  }
  next_file_ = file + 1;
  return true;
}

bool Collector::empty_pack(FileId file) {
  const auto rows =
      store_.tables().packed.first(limits::cascade_step, starting_with(number_key(file)));
  std::map<SpaceNumber, std::vector<StoredBlob>> moved;
  std::uint64_t bytes = 0;
  for (auto row = rows.begin(); row != rows.end() && bytes < limits::compaction_step_bytes; ++row) {
    Space* space = find_numbered(store_, key_number(row->second));
    const Hash hash = Hash::from_bytes(ByteView(row->first).substr(2 * sizeof(std::uint64_t)));
    const auto blob = space != nullptr ? space->content().open(hash) : std::nullopt;
    if (!blob || FileAccounts::packed_key(hash, blob->location) != row->first) {
      fail(ErrorCode::corrupt, "the index of pack {} is wrong; run 'driftless verify --repair'",
           file);
    }
    try {
      const Bytes content = store_.blobs().read(*blob, 0, blob->location.size);
      moved[space->number()].push_back(store_.blobs().put(hash, content));
      bytes += content.size();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::corrupt) {
        throw;
      }
      space->drop({&*blob, 1});
    }
  }
  for (const auto& [number, blobs] : moved) {
    find_numbered(store_, number)->relocate(blobs);
  }
  return rows.empty();
}

bool Collector::remove_unnamed_files() {
  for (std::size_t i = 0; i < limits::cascade_step && !unchecked_files_.empty(); ++i) {
    const FileId file = unchecked_files_.back();
    unchecked_files_.pop_back();
    if (!store_.tables().files.get(number_key(file)) && !store_.blobs().in_use(file)) {
      store_.blobs().remove(file);
    }
  }
  return !unchecked_files_.empty();
}

void Collector::remove_unwanted_partials() {
  BlobStore& blobs = store_.blobs();
  for (const std::string& name : blobs.idle_partials()) {
    if (!is_wanted_partial(store_, name)) {
      freed_ += blobs.remove_partial(name);
    }
  }
}

}  // namespace driftless

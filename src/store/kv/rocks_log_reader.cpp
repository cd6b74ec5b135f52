#include "store/kv/rocks_log_reader.h"

#include <rocksdb/env.h>
#include <rocksdb/file_checksum.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "store/kv/rocks_options.h"

namespace driftless {
namespace {

// A log is a row of blocks, and a batch is split into fragments so that none crosses a block's end.
// A fragment starts with a checksum in four bytes, its length in two, and its kind in one.
constexpr std::size_t block_bytes = 32 * kib;
constexpr std::size_t header_bytes = 7;
enum class Kind : std::uint8_t { whole = 1, first, middle, last };

struct Fragment {
  Kind kind = Kind::whole;
  ByteView data;
};

std::uint64_t little_endian(ByteView bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) {
    number = number << 8U | static_cast<std::uint8_t>(bytes[i]);
  }
  return number;
}

/// A log holds each CRC-32C rotated, and with a constant added.
std::uint32_t checksum_of(ByteView bytes) {
  constexpr std::uint32_t added = 0xa282ead8;
  const auto crc = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  crc->Update(bytes.data(), bytes.size());
  crc->Finalize();
  Bytes digest = crc->GetChecksum();
  std::ranges::reverse(digest);
  return std::rotr(static_cast<std::uint32_t>(little_endian(digest)), 15) + added;
}

/// The sound fragment that the rest of a block starts with, if there is one.
std::optional<Fragment> fragment_at(ByteView rest) {
  if (rest.size() < header_bytes) {
    return std::nullopt;
  }
  const std::size_t length = little_endian(rest.substr(4, 2));
  const auto kind = static_cast<Kind>(rest[6]);
  if (kind < Kind::whole || kind > Kind::last || length > rest.size() - header_bytes ||
      checksum_of(rest.substr(6, 1 + length)) != little_endian(rest.substr(0, 4))) {
    return std::nullopt;
  }
  return Fragment{kind, rest.substr(header_bytes, length)};
}

}  // namespace

std::vector<std::string> numbered_files(const std::string& directory, std::string_view extension) {
  std::vector<std::string> names;
  check_rocks(rocksdb::Env::Default()->GetChildren(directory, &names), "list");
  std::erase_if(names, [&](const std::string& name) { return !name.ends_with(extension); });
  std::ranges::sort(names, {},
                    [](const std::string& name) { return std::pair(name.size(), name); });
  for (std::string& name : names) {
    name.insert(0, directory + '/');
  }
  return names;
}

Sequences Sequences::of(ByteView batch) {
  const std::uint64_t begin = little_endian(batch.substr(0, 8));
  return {begin, begin + little_endian(batch.substr(std::min<std::size_t>(8, batch.size()), 4))};
}

LogDamage read_log(const std::string& path, const std::function<void(ByteView)>& visit) {
  Bytes log;
  check_rocks(rocksdb::ReadFileToString(rocksdb::Env::Default(), path, &log), "read");
  LogDamage damage;
  Bytes batch;
  bool started = false;
  const auto drop_batch = [&] {
    damage.bytes += std::exchange(batch, {}).size();
    started = false;
  };
  for (std::size_t at = 0; at < log.size();) {
    const std::size_t room = block_bytes - (at % block_bytes);
    if (room < header_bytes) {
      at += room;
      continue;
    }
    const auto fragment = fragment_at(ByteView(log).substr(at, room));
    if (!fragment) {
      drop_batch();
      ++damage.bytes;
      ++at;
      continue;
    }
    at += header_bytes + fragment->data.size();
    if (fragment->kind == Kind::whole || fragment->kind == Kind::first) {
      drop_batch();
      started = true;
    }
    damage.before_end = damage.bytes > 0;
    batch += fragment->data;
    if (!started) {
      drop_batch();
    } else if (fragment->kind == Kind::whole || fragment->kind == Kind::last) {
      visit(std::exchange(batch, {}));
      started = false;
    }
  }
  drop_batch();
  return damage;
}

}  // namespace driftless

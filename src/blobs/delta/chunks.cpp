#include "blobs/delta/chunks.h"

#include <algorithm>
#include <array>

#include "base/codec.h"
#include "base/crypto.h"

namespace driftless {
namespace {

constexpr std::size_t least_chunk_bytes = average_chunk_bytes / 2;
constexpr std::size_t most_chunk_bytes = 4 * average_chunk_bytes;
/// A rolling hash is below this at one byte in 4,096.
constexpr std::uint64_t cut_threshold = std::uint64_t{1} << 52U;
/// A byte has left the rolling hash after this many more.
constexpr std::size_t rolling_bytes = 64;
/// A hint is 64 bits: a fingerprint, and then a length of this many.
constexpr unsigned hint_length_bits = 16;

using GearTable = std::array<std::uint64_t, 256>;

std::uint64_t first_bits_of(const Digest& hash) { return Decoder(hash.bytes(), "hash").fixed64(); }

GearTable make_gear_table() {
  GearTable table{};
  for (std::size_t value = 0; value < table.size(); ++value) {
    table[value] = first_bits_of(blake3(Bytes(1, static_cast<char>(value))));
  }
  return table;
}

/// Finds the end with the Gear rolling hash.
ByteView first_chunk(ByteView bytes) {
  static const GearTable gear = make_gear_table();
  bytes = bytes.substr(0, most_chunk_bytes);
  std::uint64_t hash = 0;
  for (std::size_t at = least_chunk_bytes - rolling_bytes; at < bytes.size(); ++at) {
    hash = (hash << 1U) + gear[static_cast<std::uint8_t>(bytes[at])];
    if (hash < cut_threshold && at + 1 >= least_chunk_bytes) {
      return bytes.substr(0, at + 1);
    }
  }
  return bytes;
}

std::uint64_t fingerprint_of(ByteView chunk) {
  return first_bits_of(blake3(chunk)) >> hint_length_bits;
}

}  // namespace

std::vector<Chunk> chunks_of(std::uint64_t offset, ByteView bytes) {
  std::vector<Chunk> chunks;
  for (std::size_t at = 0; at < bytes.size();) {
    const ByteView chunk = first_chunk(bytes.substr(at));
    chunks.push_back({offset + at, fingerprint_of(chunk)});
    at += chunk.size();
  }
  return chunks;
}

Bytes hints_for(ByteView bytes) {
  Encoder hints;
  while (!bytes.empty()) {
    const ByteView chunk = first_chunk(bytes);
    hints.fixed64((fingerprint_of(chunk) << hint_length_bits) | chunk.size());
    bytes.remove_prefix(chunk.size());
  }
  return hints.take();
}

std::vector<Chunk> chunks_in_hints(ByteView hints, std::uint64_t offset, std::uint64_t length) {
  std::vector<Chunk> chunks;
  hints.remove_suffix(hints.size() % sizeof(std::uint64_t));
  for (Decoder in(hints, "list of hints"); !in.done() && length > 0;) {
    const std::uint64_t hint = in.fixed64();
    const std::uint64_t size = hint % (std::uint64_t{1} << hint_length_bits);
    if (size > length || size < std::min(least_chunk_bytes, length)) {
      break;
    }
    chunks.push_back({offset, hint >> hint_length_bits});
    offset += size;
    length -= size;
  }
  return chunks;
}

}  // namespace driftless

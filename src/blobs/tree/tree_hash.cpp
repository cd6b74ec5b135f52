#include "blobs/tree/tree_hash.h"

#include <algorithm>
#include <array>

extern "C" {
#include <blake3_impl.h>
}

namespace driftless {
namespace {

constexpr std::size_t chunk_bytes = BLAKE3_CHUNK_LEN;
/// Sixteen groups, so that even their top parents fill the widest vectors.
constexpr std::size_t batch_chunks = 256;

using Level = std::array<Digest, batch_chunks>;
using Inputs = std::array<const std::uint8_t*, batch_chunks>;
static_assert(sizeof(Level) == batch_chunks * BLAKE3_OUT_LEN);

const std::uint8_t* octets(const void* bytes) { return static_cast<const std::uint8_t*>(bytes); }
std::uint8_t* octets(void* bytes) { return static_cast<std::uint8_t*>(bytes); }

/// The vector code takes whole chunks only.
Digest hash_short_chunk(std::uint64_t number, ByteView chunk) {
  std::array<std::uint32_t, 8> state{};
  std::copy_n(IV, state.size(), state.begin());
  for (std::size_t at = 0; at < chunk.size(); at += BLAKE3_BLOCK_LEN) {
    std::array<char, BLAKE3_BLOCK_LEN> block{};
    const std::size_t length = chunk.copy(block.data(), block.size(), at);
    const int flags = (at == 0 ? CHUNK_START : 0) + (at + length == chunk.size() ? CHUNK_END : 0);
    blake3_compress_in_place(state.data(), octets(block.data()), static_cast<std::uint8_t>(length),
                             number, static_cast<std::uint8_t>(flags));
  }
  Digest hash;
  store_cv_words(octets(&hash), state.data());
  return hash;
}

/// This and the next return how many hashes they put in `out`.
std::size_t hash_chunks(std::uint64_t first, ByteView data, Level& out) {
  const std::size_t whole = data.size() / chunk_bytes;
  Inputs inputs{};
  for (std::size_t i = 0; i < whole; ++i) {
    inputs[i] = octets(&data[i * chunk_bytes]);
  }
  blake3_hash_many(inputs.data(), whole, chunk_bytes / BLAKE3_BLOCK_LEN, IV, first, true, 0,
                   CHUNK_START, CHUNK_END, octets(out.data()));
  if (data.size() == whole * chunk_bytes) {
    return whole;
  }
  out[whole] = hash_short_chunk(first + whole, data.substr(whole * chunk_bytes));
  return whole + 1;
}

/// A last child without a sibling moves up as it is.
std::size_t hash_pairs(const Level& children, std::size_t count, Level& out) {
  const std::size_t pairs = count / 2;
  Inputs inputs{};
  for (std::size_t i = 0; i < pairs; ++i) {
    inputs[i] = octets(&children[2 * i]);
  }
  blake3_hash_many(inputs.data(), pairs, 1, IV, 0, false, PARENT, 0, 0, octets(out.data()));
  if (count % 2 == 1) {
    out[pairs] = children[count - 1];
  }
  return count - pairs;
}

}  // namespace

std::vector<Digest> hash_groups(std::uint64_t first, ByteView data, std::uint64_t group_bytes) {
  std::vector<Digest> hashes;
  hashes.reserve((data.size() / group_bytes) + 1);
  std::array<Level, 2> levels;
  for (std::size_t at = 0; at < data.size(); at += batch_chunks * chunk_bytes) {
    Level* level = &levels.front();
    Level* above = &levels.back();
    std::size_t count = hash_chunks((first * group_bytes + at) / chunk_bytes,
                                    data.substr(at, batch_chunks * chunk_bytes), *level);
    for (std::uint64_t span = chunk_bytes; span < group_bytes; span *= 2) {
      count = hash_pairs(*level, count, *above);
      std::swap(level, above);
    }
    hashes.insert(hashes.end(), level->data(), level->data() + count);
  }
  return hashes;
}

Digest hash_parent(ByteView parent, bool is_root) {
  std::array<std::uint32_t, 8> state{};
  std::copy_n(IV, state.size(), state.begin());
  blake3_compress_in_place(state.data(), octets(parent.data()), parent_bytes, 0,
                           static_cast<std::uint8_t>(PARENT + (is_root ? ROOT : 0)));
  Digest hash;
  store_cv_words(octets(&hash), state.data());
  return hash;
}

}  // namespace driftless

#include "net/tcp/framing.h"

#include <zstd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "base/codec.h"
#include "base/fail.h"
#include "net/channels/packet.h"

namespace driftless::net {
namespace {

constexpr std::uint32_t bulk_flag = 1;        ///< The piece is in the second lane.
constexpr std::uint32_t more_flag = 2;        ///< The frame goes on in the lane's next piece.
constexpr std::uint32_t compressed_flag = 4;  ///< On a last piece: the frame is a zstd frame.
constexpr unsigned flag_bits = 3;
constexpr unsigned longest_header_bits = 28;

/// A frame's memory is touched only as its bytes arrive, so a header alone costs nothing.
constexpr std::size_t growth_bytes = 32 * kib;
/// Smaller frames fit in a packet anyway.
constexpr std::size_t least_compressed_bytes = 512;
/// Content that does not compress is tried once in this many frames.
constexpr unsigned longest_skip = 16;
constexpr int zstd_level = 1;

[[noreturn]] void refuse_frame(std::string_view what) {
  fail(ErrorCode::corrupt, "the peer sent {}", what);
}

/// Returns nothing unless compression saves a tenth.
std::optional<Bytes> compress(ByteView frame) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  Bytes packed(frame.size() - (frame.size() / 10), '\0');
  const std::size_t size = ZSTD_compressCCtx(context.get(), packed.data(), packed.size(),
                                             frame.data(), frame.size(), zstd_level);
  if (ZSTD_isError(size) != 0) {
    return std::nullopt;
  }
  packed.resize(size);
  return packed;
}

Bytes decompress(ByteView packed, std::size_t longest) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  // The values that mean "unknown" and "malformed" are both above the limit.
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size == 0 || size > longest) {
    refuse_frame("a compressed frame of a size that is not allowed");
  }
  Bytes frame(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), frame.data(), size, packed.data(), packed.size()) !=
      size) {
    refuse_frame("a damaged compressed frame");
  }
  return frame;
}

}  // namespace

void FrameWriter::push(Bytes frame, bool bulk) {
  const std::size_t size = frame.size();
  invariant(size > 0 && size <= limits::frame_bytes + longest_trailer_bytes,
            "a frame's size is within the limit");
  lanes_[bulk ? 1 : 0].push_back({.bytes = std::move(frame), .pushed_size = size});
}

std::size_t FrameWriter::write(std::size_t budget, bool compress, const Sink& sink) {
  std::size_t finished = 0;
  while (budget > 0 && !empty()) {
    const bool bulk = lanes_[0].empty();
    auto& lane = lanes_[bulk ? 1 : 0];
    Queued& frame = lane.front();
    if (compress && frame.written == 0) {
      try_to_compress(frame);
    }
    const ByteView piece = ByteView(frame.bytes).substr(frame.written, budget);
    frame.written += piece.size();
    budget -= piece.size();
    const bool last = frame.written == frame.bytes.size();
    const std::uint32_t flags = (bulk ? bulk_flag : 0) | (last ? 0 : more_flag) |
                                (last && frame.compressed ? compressed_flag : 0);
    sink(Encoder().varint(piece.size() << flag_bits | flags).view());
    sink(piece);
    if (last) {
      finished += frame.pushed_size;
      lane.pop_front();
    }
  }
  return finished;
}

void FrameWriter::try_to_compress(Queued& frame) {
  if (frame.bytes.size() < least_compressed_bytes) {
    return;
  }
  if (skip_ > 0) {
    --skip_;
  } else if (auto packed = compress(frame.bytes)) {
    frame.bytes = std::move(*packed);
    frame.compressed = true;
    next_skip_ = 1;
  } else {
    skip_ = std::exchange(next_skip_, std::min(2 * next_skip_, longest_skip));
  }
}

FrameReader::Partial& FrameReader::partial() { return lanes_[flags_ & bulk_flag]; }

std::span<char> FrameReader::room() {
  if (remaining_ == 0) {
    return {&header_byte_, 1};
  }
  auto& [bytes, size] = partial();
  if (bytes.size() == size) {
    bytes.resize(size + std::min(remaining_, growth_bytes));
  }
  return std::span(bytes).subspan(size);
}

std::optional<Bytes> FrameReader::filled(std::size_t size) {
  if (remaining_ == 0) {
    read_header_byte();
    return std::nullopt;
  }
  partial().size += size;
  remaining_ -= size;
  if (remaining_ > 0 || (flags_ & more_flag) != 0) {
    return std::nullopt;
  }
  Bytes frame = std::exchange(partial(), {}).bytes;
  if ((flags_ & compressed_flag) != 0) {
    return decompress(frame, longest_);
  }
  return frame;
}

void FrameReader::read_header_byte() {
  const auto byte = static_cast<std::uint8_t>(header_byte_);
  header_ |= (byte & 0x7fU) << header_bits_;
  header_bits_ += 7;
  if (byte >= 0x80) {
    if (header_bits_ == longest_header_bits) {
      refuse_frame("a malformed frame header");
    }
    return;
  }
  header_bits_ = 0;
  flags_ = header_ & ((1U << flag_bits) - 1);
  remaining_ = std::exchange(header_, 0) >> flag_bits;
  if (remaining_ == 0 && flags_ != 0) {
    refuse_frame("a malformed frame header");
  }
  const std::size_t size = partial().size + remaining_;
  if (size > longest_) {
    refuse_frame(fmt::format("a frame of over {} bytes", longest_));
  }
  partial().bytes.reserve((flags_ & more_flag) != 0 ? longest_ : size);
}

}  // namespace driftless::net

// Frames on a byte stream, with no I/O.
//
// The stream is a run of pieces, each a varint `size << 3 | flags` and then `size` bytes. A frame
// is one or more pieces in one of two lanes, so an urgent frame can pass a bulk one that is half
// sent. The single byte 0 is a keep-alive.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>

#include "base/bytes.h"
#include "base/limits.h"

namespace driftless::net {

constexpr ByteView keep_alive_piece{"\0", 1};

class FrameWriter {
 public:
  using Sink = std::function<void(ByteView)>;

  void push(Bytes frame, bool bulk);
  void drop_bulk() { lanes_[1].clear(); }
  [[nodiscard]] bool empty() const { return lanes_[0].empty() && lanes_[1].empty(); }

  /// Writes about `budget` bytes, or all that there is. With `compress`, frames that gain from it
  /// are compressed. Returns the size, as pushed, of the frames that it finished.
  std::size_t write(std::size_t budget, bool compress, const Sink& sink);

 private:
  struct Queued {
    Bytes bytes;
    std::size_t pushed_size = 0;
    std::size_t written = 0;
    bool compressed = false;
  };

  void try_to_compress(Queued& frame);

  std::array<std::deque<Queued>, 2> lanes_;
  /// These count the frames to leave uncompressed now, and after the next failure to compress.
  unsigned skip_ = 0;
  unsigned next_skip_ = 1;
};

/// The caller fills `room` and calls `filled`, so that bytes are decrypted straight into a frame.
class FrameReader {
 public:
  explicit FrameReader(std::size_t longest_frame = limits::frame_bytes) : longest_(longest_frame) {}

  /// Returns the buffer to fill, which is never empty.
  std::span<char> room();
  /// Returns the frame that these bytes complete, if any. Throws `corrupt` on a malformed stream.
  std::optional<Bytes> filled(std::size_t size);

 private:
  struct Partial {
    Bytes bytes;  ///< Longer than `size` by the room that is lent out.
    std::size_t size = 0;
  };

  void read_header_byte();
  Partial& partial();

  std::size_t longest_;
  std::array<Partial, 2> lanes_;
  char header_byte_ = 0;
  std::uint32_t header_ = 0;
  unsigned header_bits_ = 0;
  std::uint32_t flags_ = 0;    ///< Of the piece being read.
  std::size_t remaining_ = 0;  ///< Of the piece being read; zero while its header is.
};

}  // namespace driftless::net

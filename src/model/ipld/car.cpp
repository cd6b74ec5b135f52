#include "model/ipld/car.h"

#include <algorithm>

#include "base/fail.h"
#include "base/limits.h"
#include "model/ipld/cbor.h"

namespace driftless {
namespace {

constexpr std::size_t buffer_bytes = 64 * kib;
constexpr std::size_t longest_varint = 10;

std::uint64_t little_endian(ByteView bytes) {
  return Decoder(Bytes(bytes.rbegin(), bytes.rend()), "CAR header").fixed64();
}

cbor::Item read_item(Decoder& in, cbor::Type type) {
  const cbor::Item item = cbor::read(in);
  if (item.type != type) {
    in.refuse("it is not a map of roots and a version; is this a CAR file?");
  }
  return item;
}

/// Returns nothing for the identity hash.
std::optional<Cid> usable(const AnyCid& any) {
  const std::optional<Cid> cid = any.supported();
  if (!cid && !any.is_identity()) {
    fail(ErrorCode::corrupt,
         "the CAR file uses hash {:#x} with {} bytes; only blake3, sha2-256 and blake2b-256 with "
         "32 are supported",
         any.hash_code, any.digest.size());
  }
  return cid;
}

void check_block_size(std::uint64_t size, std::uint64_t allowed, std::uint64_t offset) {
  if (size > allowed) {
    fail(ErrorCode::corrupt,
         "the block at byte {} of the CAR file is too large: {} bytes, and the limit is {}", offset,
         size, limits::block_bytes);
  }
}

std::vector<Bytes> binary_cids(std::span<const Cid> cids) {
  std::vector<Bytes> binary(cids.size());
  std::ranges::transform(cids, binary.begin(), binary_cid);
  return binary;
}

}  // namespace

Bytes binary_cid(const Cid& cid) {
  Encoder out;
  cid.encode(out);
  return out.take();
}

CarReader::CarReader(Source source) : source_(std::move(source)), buffer_(buffer_bytes, '\0') {
  std::uint64_t version = read_header();
  if (version == 2) {
    enter_payload();
    version = read_header();
  }
  if (version != 1) {
    fail(ErrorCode::corrupt, "the CAR file's blocks are in version {}, which is not supported",
         version);
  }
}

std::optional<CarBlock> CarReader::next() {
  while (!at_end()) {
    if (++blocks_ > limits::car_blocks) {
      fail(ErrorCode::corrupt, "the CAR file has over {} blocks; split it", limits::car_blocks);
    }
    const std::uint64_t start = offset_;
    const std::uint64_t size = read_varint();
    check_block_size(size, limits::block_bytes + limits::cid_bytes, start);
    Bytes section = read(size);
    Decoder in(section, "CAR block");
    const AnyCid any = AnyCid::decode(in);
    const std::optional<Cid> cid = usable(any);
    const ByteView block = in.rest();
    if (!cid) {
      // Some writers leave the block out, since its CID holds it.
      if (!block.empty() && block != any.digest) {
        fail(ErrorCode::corrupt,
             "the inline block at byte {} of the CAR file does not match its CID", start);
      }
      add_inline(ByteView(section).substr(0, section.size() - block.size()));
      continue;
    }
    check_block_size(block.size(), limits::block_bytes, start);
    if (Hash::of(cid->hash.kind, block) != cid->hash) {
      fail(ErrorCode::corrupt, "the block at byte {} of the CAR file does not match its CID {}",
           start, cid->text());
    }
    section.erase(0, section.size() - block.size());
    return CarBlock{*cid, std::move(section)};
  }
  return std::nullopt;
}

/// Returns the version that the header states.
std::uint64_t CarReader::read_header() {
  const std::uint64_t size = read_varint();
  if (size > limits::car_header_bytes) {
    fail(ErrorCode::corrupt,
         "the CAR header is too large: {} bytes, and the limit is {}; is this a CAR file?", size,
         limits::car_header_bytes);
  }
  if (size == 0) {
    fail(ErrorCode::corrupt, "the CAR header is empty; is this a CAR file?");
  }
  const Bytes header = read(size);
  Decoder in(header, "CAR header");
  std::optional<std::uint64_t> version;
  for (std::uint64_t left = read_item(in, cbor::Type::map).number; left > 0; --left) {
    const ByteView field = read_item(in, cbor::Type::text).bytes;
    if (field == "roots") {
      read_roots(in);
    } else if (field == "version") {
      version = read_item(in, cbor::Type::natural).number;
    } else {
      in.refuse("it has an unknown field");
    }
  }
  in.finish();
  if (!version) {
    in.refuse("it states no version");
  }
  return *version;
}

void CarReader::read_roots(Decoder& in) {
  roots_.clear();
  header_roots_.clear();
  for (std::uint64_t left = read_item(in, cbor::Type::list).number; left > 0; --left) {
    const Bytes& link = header_roots_.emplace_back(read_item(in, cbor::Type::link).bytes);
    if (const auto root = usable(AnyCid::from_link(link))) {
      roots_.push_back(*root);
    } else {
      add_inline(link);
    }
  }
}

void CarReader::add_inline(ByteView cid) {
  if (AnyCid::from_link(cid).digest.empty()) {
    return;
  }
  inline_bytes_ += cid.size();
  if (inline_bytes_ > limits::car_inline_bytes) {
    fail(ErrorCode::corrupt, "the CAR file has over {} MiB of inline blocks; split it",
         limits::car_inline_bytes / mib);
  }
  inline_blocks_.emplace_back(cid);
}

/// CARv2 wraps a CARv1 payload between padding and an index, neither of which is needed.
void CarReader::enter_payload() {
  read(16);  // Characteristics.
  const std::uint64_t begin = little_endian(read(8));
  const std::uint64_t size = little_endian(read(8));
  read(8);  // Where the index is.
  if (begin < offset_ || size > UINT64_MAX - begin) {
    fail(ErrorCode::corrupt, "malformed CAR header: its blocks lie outside the file");
  }
  if (begin - offset_ > limits::car_padding_bytes) {
    fail(ErrorCode::corrupt, "the CAR file has over {} MiB of padding before its blocks",
         limits::car_padding_bytes / mib);
  }
  while (offset_ < begin) {
    read(std::min<std::uint64_t>(begin - offset_, buffer_bytes));
  }
  payload_end_ = begin + size;
}

bool CarReader::at_end() { return payload_end_ ? offset_ == *payload_end_ : !fill(); }

/// Whether there is a byte in the buffer.
bool CarReader::fill() {
  if (buffer_begin_ == buffer_end_) {
    buffer_end_ = source_(buffer_.data(), buffer_.size());
    buffer_begin_ = 0;
  }
  return buffer_begin_ < buffer_end_;
}

std::uint64_t CarReader::read_varint() {
  Bytes bytes = read(1);
  while (static_cast<std::uint8_t>(bytes.back()) >= 0x80 && bytes.size() < longest_varint) {
    bytes += read(1);
  }
  return Decoder(bytes, "CAR file").varint();
}

Bytes CarReader::read(std::size_t size) {
  if (payload_end_ && size > *payload_end_ - offset_) {
    fail(ErrorCode::corrupt, "the CAR file's blocks run past the end that its header states");
  }
  Bytes bytes;
  bytes.reserve(size);
  while (bytes.size() < size) {
    if (!fill()) {
      fail(ErrorCode::corrupt, "the CAR file is truncated after {} bytes; get a whole copy",
           offset_);
    }
    const std::size_t taken = std::min(size - bytes.size(), buffer_end_ - buffer_begin_);
    bytes.append(buffer_, buffer_begin_, taken);
    buffer_begin_ += taken;
    offset_ += taken;
  }
  return bytes;
}

CarWriter::CarWriter(Sink sink, std::span<const Cid> roots)
    : CarWriter(std::move(sink), binary_cids(roots)) {}

CarWriter::CarWriter(Sink sink, std::span<const Bytes> roots) : sink_(std::move(sink)) {
  Encoder header;
  cbor::write_head(header, cbor::Type::map, 2);
  cbor::write_text(header, "roots");
  cbor::write_head(header, cbor::Type::list, roots.size());
  for (const Bytes& root : roots) {
    cbor::write_link(header, root);
  }
  cbor::write_text(header, "version");
  cbor::write_head(header, cbor::Type::natural, 1);
  sink_(Encoder().sized(header.view()).view());
}

void CarWriter::write(const Cid& cid, ByteView block) { write(binary_cid(cid), block); }

void CarWriter::write(ByteView cid, ByteView block) {
  sink_(Encoder().varint(cid.size() + block.size()).raw(cid).view());
  if (!block.empty()) {
    sink_(block);
  }
}

}  // namespace driftless

#include "model/ipld/links.h"

#include "base/fail.h"
#include "base/limits.h"
#include "model/ipld/cbor.h"

namespace driftless {
namespace {

void add_link(Links& links, ByteView bytes) {
  const AnyCid link = AnyCid::from_link(bytes);
  ++links.count;
  if (const std::optional<Cid> target = link.supported()) {
    links.targets.push_back(*target);
  } else if (!link.is_identity()) {
    ++links.unsupported;
  }
}

/// Keys rise by length, then by their bytes.
ByteView read_map_key(Decoder& in, std::optional<ByteView> previous) {
  const cbor::Item key = cbor::read(in);
  if (key.type != cbor::Type::text) {
    in.refuse("a map key is not a string");
  }
  if (previous &&
      std::pair(key.bytes.size(), key.bytes) <= std::pair(previous->size(), *previous)) {
    in.refuse("a map's keys are repeated or out of order");
  }
  return key.bytes;
}

void read_cbor_value(Decoder& in, std::size_t depth, const LinkVisitor& visit) {
  const cbor::Item item = cbor::read(in);
  if (item.type == cbor::Type::link) {
    visit(item.bytes);
  }
  if (item.type != cbor::Type::list && item.type != cbor::Type::map) {
    return;
  }
  if (depth == limits::block_nesting) {
    in.refuse(fmt::format("it is nested more than {} deep", limits::block_nesting));
  }
  std::optional<ByteView> key;
  for (std::uint64_t i = 0; i < item.number; ++i) {
    if (item.type == cbor::Type::map) {
      key = read_map_key(in, key);
    }
    read_cbor_value(in, depth + 1, visit);
  }
}

// dag-pb's Protocol Buffers tags: a field's number, then three bits for its wire type.
constexpr std::uint8_t node_data = 0x0a;
constexpr std::uint8_t node_link = 0x12;
constexpr std::uint8_t link_hash = 0x0a;
constexpr std::uint8_t link_name = 0x12;
constexpr std::uint8_t link_size = 0x18;

void read_pb_link(ByteView bytes, const LinkVisitor& visit) {
  Decoder in(bytes, "dag-pb block");
  if (in.done() || in.byte() != link_hash) {
    in.refuse("a link does not start with its hash");
  }
  visit(in.sized());
  for (std::uint8_t previous = link_hash; !in.done();) {
    const std::uint8_t tag = in.byte();
    if (tag <= previous || (tag != link_name && tag != link_size)) {
      in.refuse("a link's fields are unknown, repeated or out of order");
    }
    const std::uint64_t number = in.varint();
    if (tag == link_name) {
      in.raw(number);
    }
    previous = tag;
  }
}

/// The data stands after the links, or in blocks from some old encoders before them.
void read_pb_node(Decoder& in, const LinkVisitor& visit) {
  bool has_data = false;
  bool has_link = false;
  bool links_ended = false;
  while (!in.done()) {
    const std::uint8_t tag = in.byte();
    if (tag == node_link && !links_ended) {
      read_pb_link(in.sized(), visit);
      has_link = true;
    } else if (tag == node_data && !has_data) {
      in.sized();
      has_data = true;
      links_ended = has_link;
    } else {
      in.refuse("its fields are unknown, repeated or out of order");
    }
  }
}

}  // namespace

Links links_of(Codec codec, ByteView block) {
  Links links;
  visit_links(codec, block, [&](ByteView link) { add_link(links, link); });
  return links;
}

void visit_links(Codec codec, ByteView block, const LinkVisitor& visit) {
  if (!has_links(codec)) {
    return;
  }
  if (block.size() > limits::block_bytes) {
    fail(ErrorCode::corrupt, "a {} block of {} bytes is too large; the limit is {}", name_of(codec),
         block.size(), limits::block_bytes);
  }
  if (codec == Codec::dag_pb) {
    Decoder in(block, "dag-pb block");
    read_pb_node(in, visit);
  } else {
    Decoder in(block, "dag-cbor block");
    read_cbor_value(in, 0, visit);
    in.finish();
  }
}

}  // namespace driftless

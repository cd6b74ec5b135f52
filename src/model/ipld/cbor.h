// The items of dag-cbor, which is CBOR with one spelling for each value.
// General decoders hide how an item was spelled, and that is most of what there is to check.
#pragma once

#include <cstdint>

#include "model/ipld/cid.h"

namespace driftless::cbor {

/// CBOR's major types.
enum class Type : std::uint8_t { natural, negative, bytes, text, list, map, link, simple };

struct Item {
  Type type = Type::natural;
  std::uint64_t number = 0;  ///< An integer's magnitude, or the length of a list or map.
  ByteView bytes;            ///< Of a string; for a link, its binary CID.
};

/// Reads one item, but not those inside a list or a map. Refuses what dag-cbor does not allow.
Item read(Decoder& in);

void write_head(Encoder& out, Type type, std::uint64_t number);
void write_text(Encoder& out, std::string_view text);
void write_link(Encoder& out, const Cid& cid);
/// `cid` is a binary CID, of any hash.
void write_link(Encoder& out, ByteView cid);

}  // namespace driftless::cbor

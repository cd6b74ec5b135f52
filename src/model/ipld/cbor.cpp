#include "model/ipld/cbor.h"

#include <bit>
#include <cmath>

#include "model/text.h"

namespace driftless::cbor {
namespace {

constexpr std::uint64_t link_tag = 42;

// The low five bits of an item's first byte.
constexpr unsigned simple_false = 20;
constexpr unsigned simple_null = 22;
constexpr unsigned one_byte = 24;  // The next three say that two, four and eight bytes follow.
constexpr unsigned eight_bytes = 27;

unsigned shortest_form(std::uint64_t number) {
  if (number < one_byte) {
    return static_cast<unsigned>(number);
  }
  const auto bytes = (static_cast<unsigned>(std::bit_width(number)) + 7) / 8;
  return one_byte + static_cast<unsigned>(std::bit_width(bytes - 1));
}

unsigned bytes_after(unsigned form) { return form < one_byte ? 0 : 1U << (form - one_byte); }

void check_simple(Decoder& in, unsigned form, std::uint64_t bits) {
  if (form == eight_bytes) {
    if (!std::isfinite(std::bit_cast<double>(bits))) {
      in.refuse("a float is not finite");
    }
  } else if (form < simple_false || form > simple_null) {
    in.refuse("a value is not true, false, null or a 64-bit float");
  }
}

Item read_head(Decoder& in) {
  const unsigned first = in.byte();
  const unsigned form = first & 31U;
  if (form > eight_bytes) {
    in.refuse("a length is indefinite or reserved");
  }
  Item item{.type = static_cast<Type>(first >> 5U), .number = form < one_byte ? form : 0};
  for (const char byte : in.raw(bytes_after(form))) {
    item.number = (item.number << 8U) | static_cast<std::uint8_t>(byte);
  }
  if (item.type == Type::simple) {
    check_simple(in, form, item.number);
  } else if (form != shortest_form(item.number)) {
    in.refuse("a number is not in its shortest form");
  }
  return item;
}

ByteView read_link(Decoder& in, std::uint64_t tag) {
  if (tag != link_tag) {
    in.refuse("it has a tag other than 42");
  }
  const Item string = read_head(in);
  const ByteView bytes = string.type == Type::bytes ? in.raw(string.number) : ByteView();
  if (!bytes.starts_with('\0')) {
    in.refuse("a link is not a byte string that starts with zero");
  }
  return bytes.substr(1);
}

}  // namespace

Item read(Decoder& in) {
  Item item = read_head(in);
  if (item.type == Type::link) {
    item.bytes = read_link(in, item.number);
  } else if (item.type == Type::bytes || item.type == Type::text) {
    item.bytes = in.raw(item.number);
  }
  if (item.type == Type::text && !is_utf8(item.bytes)) {
    in.refuse("a string is not UTF-8");
  }
  return item;
}

void write_head(Encoder& out, Type type, std::uint64_t number) {
  const unsigned form = shortest_form(number);
  out.byte(static_cast<std::uint8_t>((static_cast<unsigned>(type) << 5U) | form));
  for (unsigned left = bytes_after(form); left > 0; --left) {
    out.byte(static_cast<std::uint8_t>(number >> (8 * (left - 1))));
  }
}

void write_text(Encoder& out, std::string_view text) {
  write_head(out, Type::text, text.size());
  out.raw(text);
}

void write_link(Encoder& out, const Cid& cid) {
  Encoder bytes;
  cid.encode(bytes);
  write_link(out, bytes.view());
}

void write_link(Encoder& out, ByteView cid) {
  write_head(out, Type::link, link_tag);
  write_head(out, Type::bytes, 1 + cid.size());
  out.byte(0).raw(cid);
}

}  // namespace driftless::cbor

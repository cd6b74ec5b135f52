// The rows of the index, the feed and the seals.
#include <algorithm>

#include "base/limits.h"
#include "store/rows.h"

namespace driftless {
namespace {

constexpr std::uint8_t selected_flag = 1;
constexpr std::uint8_t live_flag = 2;
constexpr std::uint8_t conflict_flag = 4;

/// The seal key, then the leaf and two flags.
constexpr std::size_t slot_fixed_bytes = sizeof(SealKey) + 3;

}  // namespace

Origin origin_of(const NodeId& node) { return Decoder(node.bytes(), "node id").fixed64() | 1U; }

bool KeyRow::conflict() const {
  return std::ranges::any_of(
      heads(), [&](const Slot& head) { return head.entry.cid != slots.front().entry.cid; });
}

void KeyRow::find_heads() {
  if (slots.size() <= 1) {
    head_count = slots.size();
    return;
  }
  std::ranges::sort(slots, {}, [](const Slot& slot) { return slot.entry.writer; });
  std::vector<const Entry*> entries;
  entries.reserve(slots.size());
  for (const Slot& slot : slots) {
    entries.push_back(&slot.entry);
  }
  std::vector<std::size_t> order = heads_of(entries);
  head_count = order.size();
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (std::ranges::find(order, i) == order.end()) {
      order.push_back(i);
    }
  }
  std::vector<Slot> ordered;
  ordered.reserve(slots.size());
  for (const std::size_t i : order) {
    ordered.push_back(std::move(slots[i]));
  }
  slots = std::move(ordered);
}

Bytes KeyRow::encode() const {
  Bytes buffer;
  buffer.reserve(160 * slots.size());
  Encoder out(std::move(buffer));
  out.varint(slots.size()).varint(head_count);
  out.byte((selected ? selected_flag : 0) | (live() ? live_flag : 0) |
           (conflict() ? conflict_flag : 0));
  for (const Slot& slot : slots) {
    Encoder body;
    slot.entry.encode_body(body);
    out.id(slot.entry.writer).sized(body.view()).raw({slot.seal.data(), slot.seal.size()});
    out.byte(static_cast<std::uint8_t>(slot.leaf)).flag(slot.resealed).flag(slot.awaited);
    out.varint(slot.seq).varint(slot.ready_seq);
  }
  return out.take();
}

KeyRow KeyRow::decode(ByteView position, ByteView bytes) {
  static_assert(limits::seal_entries <= 256, "a leaf is stored as one byte");
  Decoder in(bytes, "key row");
  KeyRow row;
  row.slots.resize(in.count());
  row.head_count = in.count(row.slots.size());
  row.selected = (in.byte() & selected_flag) != 0;
  const std::string key = key_at(position);
  for (Slot& slot : row.slots) {
    const auto writer = in.id<WriterId>();
    const ByteView body = in.sized();
    Decoder body_in(body, "stored entry");
    slot.entry = Entry::decode_body(key, writer, body_in);
    slot.id = entry_id(key, writer, body);
    std::ranges::copy(in.raw(slot.seal.size()), slot.seal.begin());
    slot.leaf = in.byte();
    slot.resealed = in.flag();
    slot.awaited = in.flag();
    slot.seq = in.varint();
    slot.ready_seq = in.varint();
  }
  in.finish();
  return row;
}

Bytes RecordRow::encode() const {
  Encoder out;
  record.encode(out.id(id).varint(seq));
  return out.take();
}

RecordRow RecordRow::decode(ByteView bytes) {
  Decoder in(bytes, "record row");
  RecordRow row{.id = in.id<RecordId>(), .seq = in.varint(), .record = ControlRecord::decode(in)};
  in.finish();
  return row;
}

RowOutline::RowOutline(ByteView position, ByteView bytes) : position_(position), slots_(bytes) {
  if (!is_control(position)) {
    Decoder in(bytes, "key row");
    entries_ = in.count();
    in.varint();
    flags_ = in.byte();
    slots_ = in.rest();
  }
}

bool RowOutline::live() const { return (flags_ & live_flag) != 0; }
bool RowOutline::conflict() const { return (flags_ & conflict_flag) != 0; }

void RowOutline::for_each_id(const std::function<void(const EntryId&)>& visit) const {
  Decoder in(slots_, "index row");
  if (is_control(position_)) {
    visit(in.id<EntryId>());
    return;
  }
  const std::string key = key_at(position_);
  while (!in.done()) {
    const auto writer = in.id<WriterId>();
    visit(entry_id(key, writer, in.sized()));
    in.raw(slot_fixed_bytes);
    in.varint();
    in.varint();
  }
}

Bytes FeedRow::encode() const {
  Encoder out;
  out.byte(static_cast<std::uint8_t>(kind)).fixed64(origin);
  if (kind == Kind::blob) {
    hash.encode(out);
    return out.varint(size).take();
  }
  return out.raw(position).take();
}

FeedRow FeedRow::decode(ByteView bytes) {
  Decoder in(bytes, "feed row");
  FeedRow row{.kind = static_cast<Kind>(in.byte()), .origin = in.fixed64()};
  if (row.kind == Kind::blob) {
    row.hash = Hash::decode(in);
    row.size = in.varint();
  } else {
    row.position = in.rest();
  }
  return row;
}

Bytes SealRow::encode() const {
  Encoder out;
  seal.encode(out);
  tree.encode(out.id(seal.root));
  ByteView previous;
  for (const std::string& key : keys) {
    out.after(previous, key);
    previous = key;
  }
  return out.take();
}

SealRow SealRow::decode(ByteView bytes) {
  Decoder in(bytes, "seal row");
  Seal seal = Seal::decode(in);
  seal.root = in.id<Digest>();
  SealRow row{.seal = seal, .tree = SealTree::decode(in)};
  while (!in.done()) {
    row.keys.push_back(in.after(row.keys.empty() ? ByteView() : row.keys.back()));
  }
  return row;
}

}  // namespace driftless

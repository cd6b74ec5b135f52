#include "sim/simulator/catalog.h"

#include <set>
#include <span>

#include "model/ipld/cbor.h"

namespace driftless::sim {
namespace {

Bytes cbor_block(const std::vector<Cid>& links, ByteView data) {
  Encoder out;
  cbor::write_head(out, cbor::Type::list, links.size() + 1);
  for (const Cid& link : links) {
    cbor::write_link(out, link);
  }
  cbor::write_head(out, cbor::Type::bytes, data.size());
  return out.raw(data).take();
}

Bytes pb_block(const std::vector<Cid>& links, ByteView data) {
  constexpr std::uint8_t first_field = 0x0a;
  constexpr std::uint8_t second_field = 0x12;
  Encoder out;
  for (const Cid& link : links) {
    Encoder cid;
    link.encode(cid);
    out.byte(second_field).sized(Encoder().byte(first_field).sized(cid.take()).take());
  }
  return out.byte(first_field).sized(data).take();
}

}  // namespace

Blob Catalog::plain(std::uint64_t size, HashKind kind) {
  Bytes bytes(size, '\0');
  expand(id_cast<Digest>(dice_.seed()), std::as_writable_bytes(std::span(bytes)));
  return {{.hash = Hash::of(kind, bytes)}, std::move(bytes)};
}

Blob Catalog::edited(const Blob& blob) {
  Bytes bytes = blob.bytes;
  bytes.replace(dice_.below(bytes.size() - Seed::size), Seed::size, dice_.seed().bytes());
  return {Cid::plain(blake3(bytes)), std::move(bytes)};
}

Blob Catalog::rearranged(const Blob& blob) {
  Bytes bytes = blob.bytes;
  for (std::uint64_t edits = dice_.between(1, 3); edits > 0; --edits) {
    const std::uint64_t at = dice_.below(bytes.size());
    const std::uint64_t deleted = dice_.below(100);
    bytes.replace(at, deleted, dice_.seed().bytes());
    bytes.insert(at, dice_.one_in(4) ? 40 * kib : 0, '\0');
  }
  return {Cid::plain(blake3(bytes)), std::move(bytes)};
}

Blob Catalog::appended(const Blob& blob) {
  Bytes bytes = blob.bytes + plain(dice_.one_of<std::uint64_t>({40, 40, 20 * kib})).bytes;
  return {Cid::plain(blake3(bytes)), std::move(bytes)};
}

Blob Catalog::block(const std::vector<Cid>& links, Codec codec, HashKind kind) {
  const Seed data = dice_.seed();
  Bytes bytes = (codec == Codec::dag_pb ? pb_block : cbor_block)(links, data.bytes());
  const Cid cid{.codec = codec, .hash = Hash::of(kind, bytes)};
  links_.emplace(cid, links);
  return {cid, std::move(bytes)};
}

const std::vector<Cid>& Catalog::links(const Cid& cid) const {
  static const std::vector<Cid> none;
  const auto found = links_.find(cid);
  return found == links_.end() ? none : found->second;
}

bool Catalog::has_led_to(const Ranges& ranges, const Hash& hash) const {
  std::vector<Cid> to_visit;
  for (const auto& [key, cid] : named_) {
    if ((cid.hash == hash || has_links(cid.codec)) && ranges.contains(position_of(key))) {
      to_visit.push_back(cid);
    }
  }
  for (std::set<Cid> visited; !to_visit.empty();) {
    const Cid cid = to_visit.back();
    to_visit.pop_back();
    if (cid.hash == hash) {
      return true;
    }
    if (visited.insert(cid).second) {
      std::ranges::copy(links(cid), std::back_inserter(to_visit));
    }
  }
  return false;
}

}  // namespace driftless::sim

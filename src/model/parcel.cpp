#include "model/parcel.h"

#include <numeric>

#include "base/fail.h"
#include "base/limits.h"

namespace driftless {
namespace {

std::vector<std::uint16_t> all_indices(std::size_t count) {
  std::vector<std::uint16_t> indices(count);
  std::iota(indices.begin(), indices.end(), std::uint16_t{0});
  return indices;
}

void decode_proof(Sealed& sealed, std::size_t entries, Decoder& in) {
  for (const char byte : in.raw(entries)) {
    const std::uint16_t index = static_cast<std::uint8_t>(byte);
    if (index >= sealed.seal.count || (!sealed.indices.empty() && index <= sealed.indices.back())) {
      in.refuse("the indices into a seal are out of order or past its end");
    }
    sealed.indices.push_back(index);
  }
  for (std::size_t left = in.count(sealed.seal.count - entries); left > 0; --left) {
    sealed.proof.push_back(in.id<Digest>());
  }
}

}  // namespace

void Sealed::encode(Encoder& out) const {
  seal.encode(out);
  out.varint(entries.size());
  if (entries.size() < seal.count) {
    for (const std::uint16_t index : indices) {
      out.byte(static_cast<std::uint8_t>(index));
    }
    out.varint(proof.size());
    for (const Digest& digest : proof) {
      out.id(digest);
    }
  }
  std::string_view previous;
  for (const Entry& entry : entries) {
    entry.encode_body(out.after(previous, entry.key));
    previous = entry.key;
  }
}

Sealed Sealed::decode(Decoder& in) {
  Sealed sealed{.seal = Seal::decode(in)};
  const std::size_t count = in.count(sealed.seal.count);
  if (count == 0) {
    in.refuse("a seal comes without entries");
  }
  if (count < sealed.seal.count) {
    decode_proof(sealed, count, in);
  } else {
    sealed.indices = all_indices(count);
  }
  sealed.entries.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::string key = in.after(i == 0 ? std::string_view() : sealed.entries.back().key);
    if (const char* const fault = key_fault(key)) {
      in.refuse(fmt::format("a key is not valid: {}", fault));
    }
    sealed.entries.push_back(Entry::decode_body(std::move(key), sealed.seal.writer, in));
  }
  return sealed;
}

Sealed seal_entries(const SpaceId& space, std::vector<Entry> entries, const KeyPair& key,
                    std::optional<RecordId> after) {
  invariant(!entries.empty() && entries.size() <= limits::seal_entries,
            "a seal has 1 to 256 entries");
  Seal seal{.writer = entries.front().writer,
            .count = static_cast<std::uint16_t>(entries.size()),
            .after = after};
  std::vector<SealTree::Leaf> leaves;
  leaves.reserve(entries.size());
  for (const Entry& entry : entries) {
    invariant(entry.writer == seal.writer, "a seal's entries have one writer");
    leaves.emplace_back(static_cast<std::uint16_t>(leaves.size()), entry.id());
  }
  seal.root = SealTree(seal.count, leaves, {}).root();
  seal.signature = key.sign(seal.id(space).bytes());
  return {.seal = seal, .indices = all_indices(seal.count), .entries = std::move(entries)};
}

std::size_t Parcel::entry_count() const {
  std::size_t count = 0;
  for (const Sealed& part : sealed) {
    count += part.entries.size();
  }
  return count;
}

Bytes Parcel::encode() const {
  if (empty()) {
    return {};
  }
  Encoder out;
  out.varint(records.size());
  for (const ControlRecord& record : records) {
    record.encode(out);
  }
  out.varint(sealed.size());
  for (const Sealed& part : sealed) {
    part.encode(out);
  }
  return out.take();
}

Parcel Parcel::decode(ByteView bytes) {
  Parcel parcel;
  if (bytes.empty()) {
    return parcel;
  }
  Decoder in(bytes, "parcel");
  for (std::size_t left = in.count(); left > 0; --left) {
    parcel.records.push_back(ControlRecord::decode(in));
  }
  std::size_t key_bytes = 0;
  for (std::size_t left = in.count(); left > 0; --left) {
    parcel.sealed.push_back(Sealed::decode(in));
    for (const Entry& entry : parcel.sealed.back().entries) {
      key_bytes += entry.key.size();
    }
    if (key_bytes > limits::parcel_key_bytes) {
      in.refuse("its keys are too long in all");
    }
  }
  in.finish();
  if (parcel.empty()) {
    in.refuse("it holds nothing, and so must be no bytes");
  }
  return parcel;
}

}  // namespace driftless

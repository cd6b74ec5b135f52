#include "model/ipld/car_manifest.h"

#include "base/limits.h"
#include "driftless/error.h"
#include "model/ipld/cbor.h"

namespace driftless {
namespace {

constexpr std::string_view manifest_label = "driftless CAR 1";
constexpr std::string_view page_label = "driftless CAR 1 page";
/// What dag-cbor puts before a CID, at most.
constexpr std::size_t link_head_bytes = 8;

/// The start of a list of a label and `lists` lists.
Encoder labelled(std::string_view label, std::size_t lists) {
  Encoder out;
  cbor::write_head(out, cbor::Type::list, 1 + lists);
  cbor::write_text(out, label);
  return out;
}

void write_link_list(Encoder& out, std::span<const Bytes> cids) {
  cbor::write_head(out, cbor::Type::list, cids.size());
  for (const Bytes& cid : cids) {
    cbor::write_link(out, cid);
  }
}

std::vector<Bytes> read_link_list(Decoder& in) {
  const auto read = [&](cbor::Type type) {
    const cbor::Item item = cbor::read(in);
    if (item.type != type) {
      in.refuse("it is not a list of links");
    }
    return item;
  };
  std::vector<Bytes> cids;
  for (std::uint64_t left = read(cbor::Type::list).number; left > 0; --left) {
    AnyCid::from_link(cids.emplace_back(read(cbor::Type::link).bytes));
  }
  return cids;
}

CarBlock cbor_block(Bytes bytes) {
  const Cid cid{Codec::dag_cbor, Hash::of(HashKind::blake3, bytes)};
  return {cid, std::move(bytes)};
}

}  // namespace

std::optional<CarManifest> CarManifest::decode(ByteView block) {
  const Bytes start = labelled(manifest_label, 2).take();
  if (!block.starts_with(start)) {
    return std::nullopt;
  }
  try {
    Decoder in(block.substr(start.size()), "manifest");
    CarManifest manifest{read_link_list(in), read_link_list(in)};
    in.finish();
    return manifest;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<CarBlock> manifest_blocks(std::span<const Bytes> roots, std::span<const Bytes> others) {
  std::vector<CarBlock> blocks;
  std::vector<Bytes> pages;
  while (!others.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < others.size() && bytes < limits::manifest_page_bytes;) {
      bytes += link_head_bytes + others[count++].size();
    }
    Encoder page = labelled(page_label, 1);
    write_link_list(page, others.first(count));
    pages.push_back(binary_cid(blocks.emplace_back(cbor_block(page.take())).cid));
    others = others.subspan(count);
  }
  Encoder first = labelled(manifest_label, 2);
  write_link_list(first, roots);
  write_link_list(first, pages);
  blocks.push_back(cbor_block(first.take()));
  return blocks;
}

}  // namespace driftless

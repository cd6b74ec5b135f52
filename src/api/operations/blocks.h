// Operations on linked blocks, and on bundles, which replicate a space by a carried file.
#pragma once

#include "api/operations/keys.h"
#include "base/fail.h"
#include "base/limits.h"

namespace driftless::api {

void add_fields(auto& out, const BlockInfo& block) {
  out.title("Block");
  out.add("cid", block.cid);
  out.add("links", block.links);
}

struct PutBlock {
  BlockOptions options;

  void parameters(auto& in) {
    in.optional("codec", options.codec, "raw, which is the default, dag-pb or dag-cbor.");
    in.optional("hash", options.hash, "blake3, which is the default, sha2-256 or blake2b-256.");
    in.optional("key", options.key, "Points this key at the block.");
    in.optional("if_heads", options.if_heads, if_heads_help);
  }
  [[nodiscard]] BlockInfo run(const Context& c) const {
    // One byte past the limit is enough for the node to refuse the block.
    std::string bytes(limits::block_bytes + 1, '\0');
    std::size_t size = 0;
    for (std::size_t more = 1; more > 0 && size < bytes.size(); size += more) {
      more = c.options.input(&bytes[size], bytes.size() - size);
    }
    bytes.resize(size);
    return c.node().put_block(c.space(), bytes, options);
  }
};

struct GetBlock {
  std::string cid;

  void parameters(auto& in) { in.required("cid", cid); }
  [[nodiscard]] BlockInfo run(const Context& c) const {
    return c.node().read_block(c.space(), cid, c.options.output, c.patience());
  }
};

void add_fields(auto& out, const DagInfo& dag) {
  out.title("Dag");
  out.add("root", dag.root);
  out.add("blocks", dag.blocks);
  out.add("missing", dag.missing, "Blocks that the root leads to, and that are not here.");
  out.add_if(dag.dropped > 0, "dropped", dag.dropped, "Blocks that the key does not keep.");
}

struct ImportCar {
  std::string key;
  std::string root;

  void parameters(auto& in) {
    in.required("key", key);
    in.optional("root", root, "A CID in place of the first root, or `all` to keep every block.");
  }
  [[nodiscard]] DagInfo run(const Context& c) const {
    return c.node().import_car(c.space(), key, c.options.input, root, c.patience());
  }
};

struct ExportCar {
  std::string key;
  bool partial = false;

  void parameters(auto& in) {
    in.required("key", key);
    in.optional("partial", partial, "Succeeds even if some blocks are not here.");
  }
  [[nodiscard]] DagInfo run(const Context& c) const {
    DagInfo dag = c.node().export_car(c.space(), key, c.options.output, c.patience());
    if (dag.missing > 0 && !partial) {
      fail(ErrorCode::incomplete, "{} of the linked blocks are not here", dag.missing);
    }
    return dag;
  }
};

void add_fields(auto& out, const BundleInfo& bundle) {
  out.title("Bundle");
  out.add("entries", bundle.entries, "Those written, or for an import those that were new.");
  out.add("blobs", bundle.blobs);
  out.add("bytes", bundle.bytes, "The size of the file.");
}

struct ExportInventory {
  static BundleInfo run(const Context& c) {
    return c.node().export_inventory(c.space(), c.options.output, c.patience());
  }
};

struct ExportBundle {
  std::string scope;
  Base64 inventory;

  void parameters(auto& in) {
    in.optional("scope", scope, scope_help);
    in.optional("inventory", inventory,
                "A member's inventory, in base64. What it has is left out.");
  }
  BundleInfo run(const Context& c) {
    return c.node().export_bundle(c.space(), c.options.output,
                                  {scope, std::move(inventory.bytes), c.patience()});
  }
};

struct ImportBundle {
  static BundleInfo run(const Context& c) {
    return c.node().import_bundle(c.space(), c.options.input, c.patience());
  }
};

}  // namespace driftless::api

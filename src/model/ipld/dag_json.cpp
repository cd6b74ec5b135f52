#include "model/ipld/dag_json.h"

#include <utility>

#include "base/limits.h"
#include "base/text/json_reader.h"
#include "driftless/error.h"
#include "model/text.h"

namespace driftless {
namespace {

/// dag-json spells a CIDv0 in base58 and a CIDv1 in base32.
std::optional<Bytes> dag_json_cid(std::string_view text) {
  if (text.starts_with("Qm") && text.size() <= limits::cid_bytes) {
    return from_base58(text);
  }
  return text.starts_with('b') ? from_base32(text.substr(1)) : std::nullopt;
}

/// A link is written {"/": "CID"}.
class JsonLinkReader final : public JsonReader {
 public:
  std::vector<Bytes> take() { return std::move(links_); }

  bool key(std::string& name) override {
    after_slash_ = name == "/";
    return true;
  }

  bool string(std::string& text) override {
    if (const auto cid = after_slash_ ? dag_json_cid(text) : std::nullopt) {
      try {
        AnyCid::from_link(*cid);
        links_.push_back(*cid);
      } catch (const Error&) {
        // The text is not a CID, so it leads nowhere.
      }
    }
    return value();
  }

 protected:
  bool value() override {
    after_slash_ = false;
    return true;
  }

 private:
  std::vector<Bytes> links_;
  bool after_slash_ = false;
};

}  // namespace

std::vector<Bytes> dag_json_links(ByteView block) {
  JsonLinkReader reader;
  nlohmann::json::sax_parse(block.begin(), block.end(), &reader);
  return reader.take();
}

}  // namespace driftless

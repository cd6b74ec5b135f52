#include "api/json/schema.h"

#include <nlohmann/json.hpp>

namespace driftless::api {

Schema::Schema(Json& components)
    : components_(components), json_(std::make_unique<Json>(Json::object())) {}

Schema::Schema(Schema&& other) noexcept = default;

Schema::~Schema() = default;

Json Schema::json() const {
  if (title_.empty()) {
    return *json_;
  }
  components_[title_] = *json_;
  return {{"$ref", "#/components/schemas/" + std::string(title_)}};
}

void Schema::set_type(std::string_view type) { (*json_)["type"] = type; }

void Schema::add_choice(std::string_view name) { (*json_)["enum"].push_back(name); }

void Schema::set_id() {
  title("Id");
  *json_ = {{"type", "string"},
            {"description", "A public key or a digest, in hex."},
            {"pattern", "^[0-9a-f]{64}$"}};
}

void Schema::set_nullable(const Schema& present) {
  *json_ = present.json();
  if (json_->contains("type")) {
    (*json_)["type"] = Json::array({(*json_)["type"], "null"});
  } else {
    *json_ = {{"anyOf", Json::array({present.json(), {{"type", "null"}}})}};
  }
}

void Schema::set_items(const Schema& item) { *json_ = {{"type", "array"}, {"items", item.json()}}; }

void Schema::add_property(std::string_view name, const Schema& type, std::string_view help,
                          bool is_required) {
  set_type("object");
  Json& property = (*json_)["properties"][name] = type.json();
  if (!help.empty()) {
    property["description"] = help;
  }
  if (is_required) {
    (*json_)["required"].push_back(name);
  }
}

}  // namespace driftless::api

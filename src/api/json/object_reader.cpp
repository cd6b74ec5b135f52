#include "api/json/object_reader.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/text/units.h"

namespace driftless::api {
namespace {

[[noreturn]] void refuse(std::string_view name, std::string_view type) {
  fail(ErrorCode::invalid, "\"{}\" must be {}", name, type);
}

}  // namespace

ObjectReader::ObjectReader(const Json& object, const Texts* texts)
    : object_(object), texts_(texts) {
  if (!object.is_object()) {
    fail(ErrorCode::invalid, "expected a JSON object, and got a JSON {}", object.type_name());
  }
}

void ObjectReader::finish(const std::function<void()>& rest) const {
  for (const auto& [name, value] : object_.items()) {
    if (std::ranges::find(known_, name) == known_.end()) {
      fail(ErrorCode::invalid, "there is no field {}; the fields are: {}", in_quotes(name),
           fmt::join(known_, ", "));
    }
  }
  if (!missing_.empty()) {
    refuse(missing_, "given");
  }
  if (rest) {
    rest();
  }
}

std::optional<ObjectReader::Field> ObjectReader::find(std::string_view name) {
  if (known_.empty() || known_.back() != name) {
    known_.push_back(name);
  }
  if (texts_ != nullptr && texts_->contains(name)) {
    return Field{.name = name, .text = texts_->find(name)->second};
  }
  const auto found = object_.find(name);
  return found == object_.end() || found->is_null() ? std::nullopt
                                                    : std::optional(Field{name, &*found});
}

void ObjectReader::read(const Field& field, std::string& text) {
  if (field.json != nullptr && !field.json->is_string()) {
    refuse(field.name, "a string");
  }
  text = field.json != nullptr ? field.json->get<std::string>() : std::string(field.text);
}

void ObjectReader::read(const Field& field, bool& flag) {
  if (field.json != nullptr ? !field.json->is_boolean()
                            : field.text != "true" && field.text != "false") {
    refuse(field.name, "true or false");
  }
  flag = field.json != nullptr ? field.json->get<bool>() : field.text == "true";
}

void ObjectReader::read(const Field& field, std::uint64_t& number) {
  const auto parsed = field.json != nullptr && field.json->is_number_unsigned()
                          ? field.json->get<std::uint64_t>()
                          : parse_number(field.text);
  if (!parsed) {
    refuse(field.name, "a whole number");
  }
  number = *parsed;
}

void ObjectReader::read(const Field& field, Base64& bytes) {
  read(field, bytes.bytes);
  auto parsed = Base64::parse(bytes.bytes);
  if (!parsed) {
    refuse(field.name, "standard base64, with padding");
  }
  bytes = std::move(*parsed);
}

std::size_t ObjectReader::choose(const Field& field, const std::vector<std::string_view>& names) {
  std::string name;
  read(field, name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    refuse(field.name, fmt::format("one of: {}", fmt::join(names, ", ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

void ObjectReader::for_each_item(const Field& list,
                                 const std::function<void(const Field&)>& visit) {
  if (list.json == nullptr) {
    for (const std::string& item : comma_separated(list.text)) {
      visit({.name = list.name, .text = item});
    }
    return;
  }
  if (!list.json->is_array()) {
    refuse(list.name, "a list");
  }
  for (std::size_t i = 0; i < list.json->size(); ++i) {
    try {
      visit({list.name, &(*list.json)[i]});
    } catch (const Error& error) {
      fail(error.code(), "{}[{}]: {}", list.name, i, error.what());
    }
  }
}

}  // namespace driftless::api

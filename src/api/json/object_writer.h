#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "api/json/values.h"

namespace driftless::api {

/// The command line spells two fields differently from the other front ends.
enum class Dialect : std::uint8_t { api, command_line };

/// Writes one JSON object, whose fields keep their order. A struct is written by its `add_fields`
/// function. `Schema` runs the same function, and only it uses the titles and the help.
class ObjectWriter {
 public:
  explicit ObjectWriter(Dialect dialect = Dialect::command_line) : dialect_(dialect) {}

  [[nodiscard]] Dialect dialect() const { return dialect_; }
  void title(std::string_view /*title*/) {}

  template <class Value>
  ObjectWriter& add(std::string_view name, const Value& value, std::string_view /*help*/ = {}) {
    begin_field(name);
    append(value);
    return *this;
  }
  /// Adds null in place of empty text.
  ObjectWriter& add_or_null(std::string_view name, std::string_view text,
                            std::string_view help = {});
  /// Leaves the field out unless `present` is true.
  template <class Value>
  ObjectWriter& add_if(bool present, std::string_view name, const Value& value,
                       std::string_view /*help*/ = {}) {
    return present ? add(name, value) : *this;
  }

  /// The object on one line. Bytes that are not UTF-8 become U+FFFD.
  [[nodiscard]] std::string json() const { return "{" + text_ + "}"; }

 private:
  void begin_field(std::string_view name);
  void append_text(std::string_view text);

  template <class Value>
  void append(const Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      text_ += value ? "true" : "false";
    } else if constexpr (std::is_integral_v<Value>) {
      text_ += std::to_string(value);
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      append_text(value);
    } else if constexpr (std::is_enum_v<Value>) {
      append_text(name_of(value));
    } else if constexpr (is_instance_of<Value, Id>) {
      append_text(value.hex());
    } else if constexpr (std::is_same_v<Value, Base64>) {
      append_text(value.text());
    } else {
      text_ += '{';
      add_fields(*this, value);
      text_ += '}';
    }
  }
  template <class Value>
  void append(const std::optional<Value>& value) {
    value ? append(*value) : void(text_ += "null");
  }
  template <class Value>
  void append(const std::vector<Value>& values) {
    text_ += '[';
    for (const auto& value : values) {
      text_ += text_.back() == '[' ? "" : ",";
      append(value);
    }
    text_ += ']';
  }

  Dialect dialect_;
  std::string text_;
};

/// A struct as the API spells it.
std::string json_of(const auto& value) {
  ObjectWriter writer(Dialect::api);
  add_fields(writer, value);
  return writer.json();
}

}  // namespace driftless::api

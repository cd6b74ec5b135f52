#pragma once

#include <functional>
#include <memory>
#include <type_traits>

#include "api/json/object_writer.h"
#include "api/json/parse.h"

namespace driftless::api {

/// The JSON Schema of a value. It learns a struct's fields by standing in for the `ObjectWriter` or
/// the `ObjectReader`, so the schema cannot disagree with what they do.
class Schema {
 public:
  /// A struct that has a title is defined in `components`, and referred to.
  explicit Schema(Json& components);
  Schema(Schema&& other) noexcept;
  ~Schema();

  [[nodiscard]] static Dialect dialect() { return Dialect::api; }
  /// The first title counts, since a struct may go on to add the fields of another.
  void title(std::string_view title) { title_ = title_.empty() ? title : title_; }

  template <class Value>
  void add(std::string_view name, const Value& /*value*/, std::string_view help = {}) {
    add_property(name, of<Value>(), help, true);
  }
  void add_or_null(std::string_view name, std::string_view /*text*/, std::string_view help = {}) {
    add(name, std::optional<std::string>(), help);
  }
  template <class Value>
  void add_if(bool /*present*/, std::string_view name, const Value& value,
              std::string_view help = {}) {
    optional(name, value, help);
  }
  template <class Value>
  void required(std::string_view name, const Value& value, std::string_view help = {}) {
    add(name, value, help);
  }
  template <class Value>
  void optional(std::string_view name, const Value& value, std::string_view help = {}) {
    if constexpr (is_instance_of<Value, std::optional>) {
      optional(name, value.value_or(typename Value::value_type()), help);
    } else {
      add_property(name, of<Value>(), help, false);
    }
  }
  void finish(const std::function<void()>& /*rest*/) const {}

  [[nodiscard]] Json json() const;

 private:
  template <class Value>
  Schema of() {
    Schema schema(components_);
    if constexpr (std::is_same_v<Value, bool>) {
      schema.set_type("boolean");
    } else if constexpr (std::is_integral_v<Value>) {
      schema.set_type("integer");
    } else if constexpr (std::is_convertible_v<Value, std::string_view> ||
                         std::is_same_v<Value, Base64>) {
      schema.set_type("string");
    } else if constexpr (std::is_enum_v<Value>) {
      for (const Value each : enumerators<Value>()) {
        schema.add_choice(name_of(each));
      }
    } else if constexpr (is_instance_of<Value, Id>) {
      schema.set_id();
    } else if constexpr (is_instance_of<Value, std::optional>) {
      schema.set_nullable(of<typename Value::value_type>());
    } else if constexpr (is_instance_of<Value, std::vector>) {
      schema.set_items(of<typename Value::value_type>());
    } else if constexpr (requires { add_fields(schema, Value()); }) {
      add_fields(schema, Value());
    } else {
      Value request;
      parameters(schema, request);
    }
    return schema;
  }

  void set_type(std::string_view type);
  void add_choice(std::string_view name);
  void set_id();
  void set_nullable(const Schema& present);
  void set_items(const Schema& item);
  void add_property(std::string_view name, const Schema& type, std::string_view help,
                    bool is_required);

  Json& components_;
  std::unique_ptr<Json> json_;
  std::string_view title_;
};

}  // namespace driftless::api

#pragma once

#include <functional>
#include <map>
#include <type_traits>

#include "api/json/parse.h"
#include "api/json/values.h"

namespace driftless::api {

/// Parameters by name, as a URL gives them.
using Texts = std::map<std::string, std::string, std::less<>>;

/// Fills a request from a JSON object, and from texts that take the place of some of its fields.
/// A request's `parameters` function says which fields it has. `Schema` runs the same function, and
/// only it uses the help. Null is the same as absent, and a wrong type throws `invalid`.
class ObjectReader {
 public:
  /// Both arguments must outlive the reader.
  explicit ObjectReader(const Json& object, const Texts* texts = nullptr);

  void title(std::string_view /*title*/) {}
  template <class Value>
  void optional(std::string_view name, Value& value, std::string_view /*help*/ = {}) {
    if (const auto field = find(name)) {
      read(*field, value);
    }
  }
  template <class Value>
  void required(std::string_view name, Value& value, std::string_view help = {}) {
    if (missing_.empty() && !find(name)) {
      missing_ = name;
    }
    optional(name, value, help);
  }
  /// Throws if a field is unknown or missing. Otherwise it runs `rest`, which may check more.
  void finish(const std::function<void()>& rest = {}) const;

 private:
  struct Field {
    std::string_view name;
    const Json* json = nullptr;  ///< If it is null, the value is `text`.
    std::string_view text;
  };

  std::optional<Field> find(std::string_view name);
  static void read(const Field& field, std::string& text);
  static void read(const Field& field, bool& flag);
  static void read(const Field& field, std::uint64_t& number);
  static void read(const Field& field, Base64& bytes);
  static std::size_t choose(const Field& field, const std::vector<std::string_view>& names);
  static void for_each_item(const Field& list, const std::function<void(const Field&)>& visit);

  template <class Value>
  static void read(const Field& field, Value& value) {
    if constexpr (is_instance_of<Value, std::optional>) {
      read(field, value.emplace());
    } else if constexpr (is_instance_of<Value, std::vector>) {
      for_each_item(field, [&](const Field& item) { read(item, value.emplace_back()); });
    } else if constexpr (is_instance_of<Value, Id>) {
      std::string hex;
      read(field, hex);
      value = Value::parse(hex);
    } else if constexpr (std::is_enum_v<Value>) {
      const std::vector<Value> all = enumerators<Value>();
      std::vector<std::string_view> names(all.size());
      std::ranges::transform(all, names.begin(), [](Value each) { return name_of(each); });
      value = all[choose(field, names)];
    } else {
      ObjectReader nested(*field.json);
      parameters(nested, value);
      nested.finish();
    }
  }

  const Json& object_;
  const Texts* texts_;
  std::vector<std::string_view> known_;
  std::string_view missing_;
};

}  // namespace driftless::api

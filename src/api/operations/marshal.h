// Turns plain structs into bytes and back, field by field, with no code for each type.
// The bytes follow the declarations, so they suit two processes of one build and nothing stored.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "api/json/values.h"
#include "api/operations/fields.h"

namespace driftless::api {

class ByteStream {
 public:
  virtual ~ByteStream() = default;

  virtual void write(std::string_view bytes) = 0;
  /// Throws if there are too few bytes.
  virtual void read(char* buffer, std::size_t size) = 0;
};

struct Marshaller {
  ByteStream& stream;

  template <class... Values>
  void operator()(const Values&... values) {
    (write(values), ...);
  }

  template <class Value>
  void write(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value> ||
                  is_instance_of<Value, Id>) {
      stream.write({reinterpret_cast<const char*>(&value), sizeof value});
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
      write(value.size());
      stream.write(value);
    } else if constexpr (is_instance_of<Value, std::optional>) {
      write(value.has_value());
      if (value) {
        write(*value);
      }
    } else if constexpr (is_instance_of<Value, std::vector>) {
      write(value.size());
      for (const typename Value::value_type& item : value) {
        write(item);
      }
    } else {
      with_fields(value, *this);
    }
  }
};

struct Unmarshaller {
  ByteStream& stream;

  template <class... Values>
  void operator()(Values&... values) {
    (read(values), ...);
  }

  template <class Value>
  Value next() {
    Value value{};
    read(value);
    return value;
  }

  template <class Value>
  void read(Value& value) {
    if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value> ||
                  is_instance_of<Value, Id>) {
      stream.read(reinterpret_cast<char*>(&value), sizeof value);
    } else if constexpr (std::is_same_v<Value, std::string>) {
      value.resize(next<std::size_t>());
      stream.read(value.data(), value.size());
    } else if constexpr (is_instance_of<Value, std::optional>) {
      value = next<bool>() ? Value(next<typename Value::value_type>()) : std::nullopt;
    } else if constexpr (is_instance_of<Value, std::vector>) {
      value.resize(next<std::size_t>());
      for (auto&& item : value) {
        item = next<typename Value::value_type>();
      }
    } else {
      with_fields(value, *this);
    }
  }
};

}  // namespace driftless::api

#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>

namespace driftless {

/// Goes through JSON without building a tree of it, and stops quietly where it is malformed.
/// A subclass overrides the functions for the tokens that it cares about.
class JsonReader : public nlohmann::json::json_sax_t {
 public:
  bool null() override { return value(); }
  bool boolean(bool /*value*/) override { return value(); }
  bool number_integer(std::int64_t /*value*/) override { return value(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return value(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return value(); }
  bool string(std::string& /*text*/) override { return value(); }
  bool binary(binary_t& /*value*/) override { return value(); }
  bool key(std::string& /*name*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter() && value(); }
  bool start_array(std::size_t /*size*/) override { return enter() && value(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 protected:
  /// Is called at the start of each value, lists and objects included. False stops the reading.
  virtual bool value() = 0;
  /// This counts the lists and objects that are open.
  [[nodiscard]] std::size_t depth() const { return depth_; }

 private:
  bool enter() {
    ++depth_;
    return true;
  }
  bool leave() {
    --depth_;
    return true;
  }

  std::size_t depth_ = 0;
};

}  // namespace driftless

#include "api/json/object_writer.h"

#include <nlohmann/json.hpp>

namespace driftless::api {

ObjectWriter& ObjectWriter::add_or_null(std::string_view name, std::string_view text,
                                        std::string_view help) {
  return add(name, text.empty() ? std::nullopt : std::optional(text), help);
}

void ObjectWriter::begin_field(std::string_view name) {
  text_ += text_.empty() || text_.back() == '{' ? "" : ",";
  append_text(name);
  text_ += ':';
}

void ObjectWriter::append_text(std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    text_.append(1, '"').append(text).append(1, '"');
  } else {
    // The text is written as ASCII, because JSON would let a terminal's C1 controls through.
    text_ += nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  }
}

}  // namespace driftless::api

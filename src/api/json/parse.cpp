#include "api/json/parse.h"

#include "base/fail.h"
#include "base/limits.h"
#include "base/text/json_reader.h"

namespace driftless::api {
namespace {

/// A tree takes many times the memory of its text, so the text is measured first.
class LimitCheck final : public JsonReader {
 protected:
  bool value() override {
    if (depth() > limits::http_json_nesting) {
      fail(ErrorCode::invalid, "the request is nested more than {} deep",
           limits::http_json_nesting);
    }
    if (++values_ > limits::http_json_values) {
      throw TooLarge(fmt::format("the request has over {} values; send it as several requests",
                                 limits::http_json_values));
    }
    return true;
  }

 private:
  std::size_t values_ = 0;
};

}  // namespace

Json parse_json(std::string_view text) {
  LimitCheck check;
  Json::sax_parse(text.begin(), text.end(), &check);
  try {
    return text.empty() ? Json::object() : Json::parse(text);
  } catch (const Json::parse_error& error) {
    fail(ErrorCode::invalid, "the request is not JSON in UTF-8, at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    fail(ErrorCode::invalid, "the request has a number that is too large");
  }
}

}  // namespace driftless::api

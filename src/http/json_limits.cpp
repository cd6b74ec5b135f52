#include "http/json_limits.h"

#include "base/fail.h"
#include "base/limits.h"
#include "base/text/json_reader.h"
#include "http/message.h"

namespace driftless::http {
namespace {

class LimitCheck final : public JsonReader {
 protected:
  bool value() override {
    if (depth() > limits::http_json_nesting) {
      fail(ErrorCode::invalid, "the body is nested more than {} deep", limits::http_json_nesting);
    }
    if (++values_ > limits::http_json_values) {
      throw Refusal(413, ErrorCode::invalid,
                    fmt::format("the body has over {} values; send it as several requests",
                                limits::http_json_values));
    }
    return true;
  }

 private:
  std::size_t values_ = 0;
};

}  // namespace

void check_json_limits(std::string_view body) {
  LimitCheck check;
  nlohmann::json::sax_parse(body.begin(), body.end(), &check);
}

}  // namespace driftless::http

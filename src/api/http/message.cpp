#include "api/http/message.h"

#include "api/operations/node.h"

namespace driftless::http {
namespace {

std::string value_in(const Texts& texts, std::string_view name) {
  const auto found = texts.find(name);
  return found == texts.end() ? "" : found->second;
}

}  // namespace

std::string Request::header(std::string_view name) const { return value_in(headers, name); }

std::string Request::text(std::string_view name) const { return value_in(parameters, name); }

Response json_response(std::string json, unsigned status) {
  return {.status = status,
          .headers = {{"Content-Type", "application/json"}},
          .body = std::move(json) + "\n"};
}

Response error_response(unsigned status, ErrorCode code, const std::string& message) {
  return json_response(api::json_of(api::Failure{code, message}), status);
}

}  // namespace driftless::http

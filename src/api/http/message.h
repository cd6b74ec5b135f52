// Requests and responses, free of the HTTP library's types.
#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "api/json/object_reader.h"
#include "driftless/entries.h"
#include "driftless/error.h"

namespace driftless::http {

using api::Texts;

struct Request {
  std::string method;
  std::vector<std::string> path;  ///< Its segments, each decoded.
  Texts headers;                  ///< By lower-case name; repeats are joined by commas.
  Texts parameters;               ///< From the query, and from the path once it is routed.
  std::string body;               ///< Unless the route streams it.
  Source content;                 ///< The body, if the route streams it.
  std::stop_token stop;           ///< The server is stopping.

  /// Empty if absent.
  [[nodiscard]] std::string header(std::string_view name) const;
  /// Empty if absent.
  [[nodiscard]] std::string text(std::string_view name) const;
};

struct Response {
  unsigned status = 200;
  Texts headers;
  std::string body;
  /// Takes the place of `body`. If it throws, the connection is cut.
  Source stream;
  std::optional<std::uint64_t> stream_size;
};

/// A failure with a status of its own, where the error's code would give another.
class Refusal : public Error {
 public:
  Refusal(unsigned status, ErrorCode code, const std::string& message)
      : Error(code, message), status_(status) {}

  [[nodiscard]] unsigned status() const { return status_; }

 private:
  unsigned status_;
};

Response json_response(std::string json, unsigned status = 200);
Response error_response(unsigned status, ErrorCode code, const std::string& message);

}  // namespace driftless::http

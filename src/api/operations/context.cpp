#include "api/operations/context.h"

#include "base/fail.h"
#include "base/limits.h"

namespace driftless::api {

std::optional<AuthorId> Context::author(const std::string& name) const {
  return name.empty() ? std::nullopt : std::optional(node().find_author(name).id);
}

Patience Context::bounded_patience() const {
  Patience bounded = patience();
  if (over_http && !bounded.timeout) {
    bounded.timeout = limits::http_wait;
  }
  return bounded;
}

std::string local_path(const std::string& text) {
  if (!text.starts_with('/') || text.find('\0') != std::string::npos) {
    fail(ErrorCode::invalid, "{} is not an absolute path", in_quotes(text));
  }
  return text;
}

std::uint64_t page_size(std::optional<std::uint64_t> limit) {
  if (limit == 0U || limit > limits::http_page_entries) {
    fail(ErrorCode::invalid, "limit must be from 1 to {}", limits::http_page_entries);
  }
  return limit.value_or(limits::http_page_entries);
}

}  // namespace driftless::api

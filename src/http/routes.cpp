#include "http/routes.h"

#include "base/fail.h"
#include "base/limits.h"
#include "base/text/units.h"

namespace driftless::http {

SpaceId Call::space() const { return node.find_space(request.text("space")).id; }

std::optional<AuthorId> Call::author() const {
  const std::string text = request.text("author");
  return text.empty() ? std::nullopt : std::optional(node.find_author(text).id);
}

Patience Call::patience() const {
  Patience patience{.stop = request.stop};
  if (request.parameters.contains("timeout")) {
    patience.timeout = parse_duration(request.text("timeout"));
    if (*patience.timeout > limits::http_wait) {
      fail(ErrorCode::invalid, "timeout is at most {} seconds; ask again to wait longer",
           limits::http_wait.count());
    }
  }
  return patience;
}

std::shared_ptr<Tally> Call::take_stream_place() const {
  const unsigned taken = ++tally.streams;
  std::shared_ptr<Tally> place(&tally, [](Tally* counts) { --counts->streams; });
  if (taken > limits::http_streams) {
    fail(ErrorCode::busy, "{} event streams and waits are open; close one and try again",
         limits::http_streams);
  }
  return place;
}

std::vector<Status> all_statuses(Node& node) {
  std::vector<Status> statuses;
  for (const SpaceInfo& space : node.spaces()) {
    try {
      statuses.push_back(node.status(space.id));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::not_found) {
        throw;
      }
    }
  }
  return statuses;
}

}  // namespace driftless::http

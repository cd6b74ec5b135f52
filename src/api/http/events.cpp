// A space's change feed as server-sent events.
#include "api/http/routes.h"
#include "api/operations/keys.h"
#include "base/fail.h"
#include "base/limits.h"
#include "base/text/units.h"

namespace driftless::http {
namespace {

/// Pulls from the feed only as fast as the client reads, so a slow one costs a cursor.
struct EventStream {
  std::shared_ptr<Counters> place;
  std::unique_ptr<Subscription> subscription;
  std::stop_token stop;
  std::string pending;

  std::size_t read(char* buffer, std::size_t capacity) {
    if (pending.empty() && !stop.stop_requested()) {
      refill();
    }
    const std::size_t size = pending.copy(buffer, capacity);
    pending.erase(0, size);
    return size;
  }

  void refill() {
    for (const Event& event : subscription->next(limits::http_heartbeat, stop)) {
      if (event.seq) {
        pending += fmt::format("id: {}\n", *event.seq);
      }
      pending += fmt::format("event: {}\ndata: {}\n\n", name_of(event.type), api::json_of(event));
    }
    if (pending.empty()) {
      pending = ":\n\n";
    }
  }
};

/// A reconnecting client repeats its first URL, so the header outranks the query.
std::optional<std::uint64_t> resume_point(RequestContext& context) {
  const std::string last = context.request.header("last-event-id");
  if (!last.empty() && !parse_number(last)) {
    fail(ErrorCode::invalid, "Last-Event-ID must be an event's id, not {}", in_quotes(last));
  }
  return last.empty() ? context.parameters<api::FollowEvents>().since : parse_number(last);
}

}  // namespace

Response follow_events(RequestContext& context) {
  const SpaceId space = context.api.space();
  const auto resumed = resume_point(context);
  const std::uint64_t since = resumed ? *resumed : context.api.node().status(space).seq;
  // The opening id lets a client resume even if it is cut off before its first event.
  const auto stream = std::make_shared<EventStream>(
      EventStream{.place = context.take_stream_place(),
                  .subscription = context.api.node().subscribe(space, since),
                  .stop = context.request.stop,
                  .pending = fmt::format("id: {}\n\n", since)});
  return {
      .headers = {{"Content-Type", "text/event-stream"}, {"X-Accel-Buffering", "no"}},
      .stream = [stream](char* buffer, std::size_t size) { return stream->read(buffer, size); }};
}

}  // namespace driftless::http

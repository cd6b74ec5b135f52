#include "api/control/responder.h"

#include "api/operations/table.h"
#include "base/log.h"

namespace driftless::control {
namespace {

/// Makes callbacks that stand for those of the client.
CallOptions receive_options(Link& link, const std::stop_token& stop) {
  CallOptions options{.patience = {.stop = stop}};
  if (const auto timeout = link.receive<std::optional<std::chrono::milliseconds::rep>>()) {
    options.patience.timeout.emplace(*timeout);
  }
  if (link.receive<bool>()) {
    options.input = [&link, piece = std::string(), used = std::size_t{0}](
                        char* buffer, std::size_t capacity) mutable {
      if (used == piece.size()) {
        link.send(Reply::pull);
        api::Unmarshaller{link}(piece);
        used = 0;
      }
      const std::size_t copied = piece.copy(buffer, capacity, used);
      used += copied;
      return copied;
    };
  }
  if (link.receive<bool>()) {
    options.output = [&link](std::string_view bytes) { link.send(Reply::content, bytes); };
  }
  if (link.receive<bool>()) {
    options.patience.on_progress = [&link](const Progress& done) {
      link.send(Reply::progress, done);
    };
  }
  return options;
}

void answer_one(Link& link, api::Context& context, const std::stop_token& stop) {
  const api::Operation& operation = api::operation_named(link.receive<std::string>());
  const auto call = operation.make_call(operation);
  call->space = link.receive<std::string>();
  context.options = receive_options(link, stop);
  call->receive_request(link);
  try {
    call->run(context);
    link.queue(Reply::result);
    call->send_reply(link);
    link.flush();
  } catch (const LinkClosed&) {
    throw;
  } catch (const Error& error) {
    link.send(Reply::error, error.code(), std::string_view(error.what()));
  } catch (const std::exception& error) {
    link.send(Reply::error, ErrorCode::failed, std::string_view(error.what()));
  }
}

}  // namespace

void respond(Link& link, api::Service& service, const std::stop_token& stop) {
  try {
    greet(link);
    for (api::Context context{.service = service}; !stop.stop_requested();) {
      answer_one(link, context, stop);
    }
  } catch (const std::exception& error) {
    log::debug("a control connection ended: {}", error.what());
  }
}

}  // namespace driftless::control

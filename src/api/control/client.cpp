#include "api/control/client.h"

#include "base/fail.h"
#include "base/limits.h"

namespace driftless::control {

std::unique_ptr<Client> Client::connect(const std::string& directory) {
  auto link = connect_to(directory);
  return link ? std::make_unique<Client>(directory, std::move(link)) : nullptr;
}

void Client::run(api::Call& call, const CallOptions& options) {
  link_ = link_ ? std::move(link_) : connect_to(directory_);
  if (!link_) {
    fail(ErrorCode::cancelled, "the daemon has stopped; run the command again");
  }
  const auto& [timeout, stop, on_progress] = options.patience;
  std::optional<ErrorCode> code;
  std::string message;
  try {
    const std::stop_callback cancel(stop, [this] { link_->shut_down(); });
    link_->queue(call.operation.name, call.space,
                 timeout ? std::optional(timeout->count()) : std::nullopt,
                 static_cast<bool>(options.input), static_cast<bool>(options.output),
                 static_cast<bool>(on_progress));
    call.send_request(*link_);
    link_->flush();
    if (run_callbacks(options) == Reply::result) {
      call.receive_reply(*link_);
    } else {
      api::Unmarshaller{*link_}(code.emplace(), message);
    }
  } catch (const LinkClosed&) {
    link_.reset();
    if (stop.stop_requested()) {
      fail(ErrorCode::cancelled, "the call was cancelled");
    }
    fail(ErrorCode::cancelled, "the daemon stopped before it answered; run the command again");
  } catch (...) {
    link_.reset();
    throw;
  }
  if (stop.stop_requested()) {
    link_.reset();
  }
  if (code) {
    throw Error(*code, message);
  }
}

Reply Client::run_callbacks(const CallOptions& options) {
  std::string piece;
  while (true) {
    switch (const auto reply = link_->receive<Reply>()) {
      case Reply::result:
      case Reply::error: return reply;
      case Reply::progress: options.patience.on_progress(link_->receive<Progress>()); break;
      case Reply::content:
        api::Unmarshaller{*link_}(piece);
        options.output(piece);
        break;
      case Reply::pull:
        piece.resize(limits::command_piece_bytes);
        link_->send(std::string_view(piece.data(), options.input(piece.data(), piece.size())));
        break;
    }
  }
}

}  // namespace driftless::control

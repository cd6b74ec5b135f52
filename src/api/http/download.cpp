#include "api/http/download.h"

#include <thread>

#include "api/http/pipe.h"
#include "base/fail.h"

namespace driftless::http {
namespace {

using Write = std::function<void(const CallOptions&)>;

class Download {
 public:
  Download(const Write& write, const Patience& patience)
      : writer_([=, this](const std::stop_token& stop) { run(write, {patience.timeout, stop}); }),
        on_server_stop_(patience.stop, [this] { writer_.request_stop(); }) {}

  Pipe& pipe() { return pipe_; }

 private:
  void run(const Write& write, const Patience& patience) {
    const std::stop_callback unblock(patience.stop, [this] { pipe_.leave(); });
    const auto sink = [this](std::string_view bytes) {
      if (!pipe_.write(bytes)) {
        fail(ErrorCode::cancelled, "the download was cut off");
      }
    };
    try {
      write({.output = sink, .patience = patience});
      pipe_.finish();
    } catch (...) {
      pipe_.finish(std::current_exception());
    }
  }

  Pipe pipe_;
  std::jthread writer_;
  std::stop_callback<std::function<void()>> on_server_stop_;
};

}  // namespace

Texts content_headers() {
  return {{"Content-Type", "application/octet-stream"}, {"Content-Disposition", "attachment"}};
}

Source start_download(const Write& write, const Patience& patience) {
  const auto download = std::make_shared<Download>(write, patience);
  download->pipe().await_writer();
  return [download](char* buffer, std::size_t capacity) {
    return download->pipe().read(buffer, capacity);
  };
}

}  // namespace driftless::http

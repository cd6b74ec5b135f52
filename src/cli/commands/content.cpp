#include "cli/commands/content.h"

#include "config/config.h"

namespace driftless::cli {

InputFile named_input(const Invocation& call) {
  return InputFile(call.has("FILE") ? call.text("FILE") : "-");
}

InputFile streamed_input(Invocation& call, const FormatCheck& check) {
  InputFile input = named_input(call);
  if (call.daemon() == nullptr) {
    const auto settings = load_config(call.directory()).settings;
    if (check) {
      // Such a file may exceed the quota, since the node need not want all that is in it.
      input.take_in(call.directory(), settings.reserve, 0, check);
    } else {
      input.take_in(call.directory(), settings.reserve, settings.quota,
                    [](const Source& source) { skip(source); });
    }
  }
  return input;
}

Destination::Destination(Invocation& call, JsonPrints json_prints) : call_(call) {
  const bool named = call.has("--output");
  if (named && call.text("--output") != "-") {
    file_.emplace(call.text("--output"));
  } else {
    to_stdout_ = named || !call.json() || json_prints == JsonPrints::content;
  }
}

CallOptions Destination::call_options(std::string_view noun) {
  const auto sink = [this](std::string_view bytes) {
    if (file_) {
      file_->write(bytes);
    } else if (to_stdout_) {
      call_.out().write(bytes);
    }
  };
  Patience patience = call_.patience(noun);
  if (to_stdout_ && !Output::is_file()) {
    patience.on_progress = nullptr;
  }
  return {.output = sink, .patience = patience};
}

bool Destination::commit() {
  if (file_) {
    file_->commit();
  }
  return !to_stdout_;
}

void Destination::finish(const ObjectWriter& fields, std::string_view text) {
  if (commit()) {
    call_.print(fields, text);
  }
}

}  // namespace driftless::cli

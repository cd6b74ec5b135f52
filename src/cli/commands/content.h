// Content on its way between the node and a command's FILE or `-o FILE`.
#pragma once

#include <optional>
#include <string>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/invocation.h"

namespace driftless::cli {

constexpr Parameter file_argument = optional_argument("FILE", "The file to read (default: stdin)");
constexpr Parameter output_option =
    option("--output", "FILE", "Write to this file, which appears whole or not at all", "-o");

/// FILE, or stdin if there is none.
InputFile named_input(const Invocation& call);
/// The same, for input that is read while the node works on it. Call it before any operation.
/// `check` is for a file with a format. Without one, the input is content.
InputFile streamed_input(Invocation& call, const FormatCheck& check = {});

/// The file that `-o` names, or else stdout.
class Destination {
 public:
  /// What goes to stdout with `--json` and no file.
  enum class JsonPrints : std::uint8_t { content, reply };

  Destination(Invocation& call, JsonPrints json_prints);

  /// The sink, and `call.patience`, which draws no progress where a terminal or a pager may show
  /// content.
  CallOptions call_options(std::string_view noun);
  /// Gives the file its name. Returns false if the content went to stdout instead.
  bool commit();
  /// Commits, and prints the result, unless content went to stdout.
  void finish(const ObjectWriter& fields, std::string_view text);

 private:
  Invocation& call_;
  std::optional<OutputFile> file_;
  bool to_stdout_ = false;
};

}  // namespace driftless::cli

#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/progress_line.h"
#include "cli/record.h"
#include "control/client.h"
#include "driftless/node.h"

namespace driftless::cli {

/// One item of a list: a JSON line for scripts, or a line of a table for people.
struct Row {
  Record record;
  std::vector<std::string> cells;
};

/// One run of a command: what it was given, the node that it works on, and where results go.
class Invocation {
 public:
  Invocation(Arguments arguments, Output& out);

  // What was given

  [[nodiscard]] bool has(std::string_view name) const { return arguments_.contains(name); }
  /// Empty if it was not given.
  [[nodiscard]] std::string text(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> all(std::string_view name) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
  /// Made absolute, because the daemon has another working directory.
  [[nodiscard]] std::string path(std::string_view name) const;
  [[nodiscard]] bool json() const { return has("--json"); }
  /// The node's directory, absolute. It may not exist yet.
  [[nodiscard]] std::string directory() const;
  [[nodiscard]] std::optional<std::vector<EntryId>> if_heads() const;
  /// Obeys `--timeout`, and shows progress on a terminal, counting `noun`. Ctrl-C ends the process,
  /// which cancels the call; a command that must tidy up first uses an `Interrupt`.
  Patience patience(std::string_view noun = "entries");

  // The node

  /// The daemon's node if one runs. Otherwise the store, opened once other commands have left it.
  /// Read arguments first, so that a mistake in them changes nothing.
  Node& node();
  /// Has `node` rebuild a damaged database if it opens the store; see `NodeOptions::repair`.
  void allow_repair(std::function<void(const std::string&)> found) { repair_ = std::move(found); }
  /// Null if no daemon runs. It never opens the store.
  control::Client* daemon();
  /// Waits its turn for the store and opens it; null if a daemon has it, or takes it meanwhile.
  std::unique_ptr<Node> open_store(const NodeOptions& options);
  SpaceInfo space() { return node().find_space(text("SPACE")); }
  std::optional<AuthorId> author();

  // Results. Pass other people's text through `printable` before it goes in `text` or a cell.

  /// The record with `--json`, and otherwise the text and a newline, unless it is empty.
  void print(const Record& record, std::string_view text);
  /// People see the heading only on a terminal, so that each line in a pipe is one item.
  void print(std::vector<std::string> heading, const std::vector<Row>& rows);
  /// A line for people on stderr. It is left out with `--json`.
  void note(std::string_view text);
  /// Buffered stdout, for content and long lists.
  Output& out();

 private:
  [[nodiscard]] std::optional<std::chrono::milliseconds> timeout() const;

  Arguments arguments_;
  Output& out_;
  ProgressLine progress_;
  std::unique_ptr<control::Client> daemon_;
  std::unique_ptr<Node> store_;
  std::function<void(const std::string&)> repair_;
};

/// Entry ids with commas between them, or "none".
std::vector<EntryId> parse_heads(std::string_view text);
/// Decimal digits only. `what` names the value in the error.
std::uint64_t parse_number(std::string_view text, std::string_view what);

}  // namespace driftless::cli

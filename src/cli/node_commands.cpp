#include <algorithm>

#include "base/fail.h"
#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/invocation.h"
#include "cli/text.h"

namespace driftless::cli {
namespace {

void serve(Invocation& call) {
  const auto daemon = Daemon::start(call);
  if (!daemon) {
    fail(ErrorCode::busy, "a daemon already serves {}; stop it, or name another node with --dir",
         in_quotes(call.directory()));
  }
  Record record;
  daemon->describe(record);
  call.print(record, daemon->description());
  daemon->run(call);
}

void id(Invocation& call) {
  const NodeInfo info = call.node().info();
  call.print(Record()
                 .add("node", info.id)
                 .add("name", info.settings.name)
                 .add("daemon", call.daemon() != nullptr)
                 .add_or_null("listen", info.listen)
                 .add("addresses", info.addresses)
                 .add("stored_bytes", info.stored_bytes)
                 .add("bytes_sent", info.bytes_sent)
                 .add("bytes_received", info.bytes_received)
                 .add("connections", info.connections)
                 .add("rows_read", info.rows_read),
             info.id.hex());
}

void renew_id(Invocation& call) {
  if (call.daemon() != nullptr) {
    fail(ErrorCode::busy, "a daemon serves {}; stop it first", in_quotes(call.directory()));
  }
  const NodeId renewed = Node::renew_identity(call.directory());
  call.print(Record().add("node", renewed), renewed.hex());
}

void verify(Invocation& call) {
  const bool repair = call.has("--repair");
  std::vector<std::string> problems;
  if (repair) {
    call.allow_repair([&](const std::string& finding) { problems.push_back(finding); });
  }
  try {
    const auto space = call.has("SPACE") ? std::optional(call.space().id) : std::nullopt;
    std::ranges::move(call.node().verify(space, repair, call.patience()),
                      std::back_inserter(problems));
  } catch (const Error& error) {
    // What a repair has found must be shown, even if it has lost the space that was named.
    if (error.code() != ErrorCode::corrupt && problems.empty()) {
      throw;
    }
    problems.emplace_back(error.what());
  }
  std::vector<std::string> lines;
  lines.reserve(problems.size());
  for (const std::string& problem : problems) {
    lines.push_back(without_controls(problem));
  }
  call.print(Record().add("ok", problems.empty()).add("problems", problems),
             problems.empty() ? "No problems found." : joined(lines, "\n"));
  if (!problems.empty()) {
    fail(ErrorCode::corrupt, "found {}; {}", count_text(problems.size(), "problem"),
         repair ? "run 'verify' again to see whether any remain" : "run 'verify --repair'");
  }
}

void gc(Invocation& call) {
  const std::uint64_t freed = call.node().gc();
  call.print(Record().add("freed_bytes", freed), fmt::format("Freed {}.", size_text(freed)));
}

}  // namespace

CommandGroup node_commands() {
  return {"The node",
          {
              {"serve", "Run the daemon, which keeps every space in sync",
               Daemon::with_parameters({}), serve},
              {"id", "Print this node's identity", {}, id},
              {"id renew", "Give a copy of a node an identity of its own", {}, renew_id},
              {"verify",
               "Recompute the index and rehash the content",
               {optional_argument("SPACE", "Only this space"),
                flag("--repair",
                     "Put right what differs or is damaged; what is lost is fetched again")},
               verify},
              {"gc", "Free content that no key needs", {}, gc},
          }};
}

}  // namespace driftless::cli

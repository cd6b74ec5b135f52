#include <limits>

#include "base/fail.h"
#include "cli/command.h"
#include "cli/describe.h"
#include "cli/folder_commands.h"
#include "cli/folder_service.h"
#include "cli/invocation.h"
#include "cli/text.h"

namespace driftless::cli {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::vector<std::string>>;

Record record_of(const Status& status) {
  std::vector<Record> peers;
  peers.reserve(status.peers.size());
  for (const PeerInfo& peer : status.peers) {
    peers.push_back(row_of(peer).record);
  }
  Record record = cli::record_of(status.space);
  record.add("keys", status.keys).add("entries", status.entries);
  record.add("fingerprint", status.fingerprint);
  record.add("missing", status.missing).add("missing_bytes", status.missing_bytes);
  record.add("stashed", status.stashed).add("conflicts", status.conflicts);
  record.add("seq", status.seq).add("peers", peers);
  record.add("changes", status.changes).add_or_null("stopped", status.stopped);
  record.add("shared_identity", status.shared_identity);
  return record;
}

Lines lines_of(const Status& status) {
  const std::string missing = fmt::format("{} missing, {}", count_text(status.missing, "blob"),
                                          size_text(status.missing_bytes));
  Lines lines{
      {fmt::format("{} ({})", printable(status.space.name), standing_in(status.space))},
      {"  id", status.space.id.hex()},
      {"  fingerprint", status.fingerprint},
      {"  holds",
       count_text(status.keys, "key") + " in " + count_text(status.entries, "entry", "entries")},
      {"  content", status.missing == 0 ? "nothing missing" : missing},
  };
  if (!status.stopped.empty()) {
    lines.push_back(
        {"  stopped", without_controls(status.stopped) + "; 'space resume' starts it again"});
  }
  if (status.shared_identity) {
    lines.push_back({"  warning",
                     "another running node has the same identity; stop one of the two, and run "
                     "'driftless id renew' there"});
  }
  if (status.conflicts > 0) {
    lines.push_back(
        {"  conflicts", count_text(status.conflicts, "key") + "; see 'ls --conflicts'"});
  }
  if (status.stashed > 0) {
    lines.push_back(
        {"  stashed", count_text(status.stashed, "entry", "entries") + ", waiting for a grant"});
  }
  for (const PeerInfo& peer : status.peers) {
    lines.push_back({"  peer", joined(row_of(peer).cells, "  ")});
  }
  return lines;
}

void print_status(Invocation& call, const Status& status,
                  const std::vector<folder::FolderStatus>& folders) {
  Record record = record_of(status);
  Lines lines = lines_of(status);
  std::optional<Record> folder;
  if (!folders.empty()) {
    folder = cli::record_of(folders.front());
    const Lines more = cli::lines_of(folders.front());
    lines.insert(lines.end(), more.begin(), more.end());
  }
  record.add("folder", folder);
  call.out().write(call.json() ? record.json() + "\n" : columns(lines));
}

void status(Invocation& call) {
  const auto spaces = call.has("SPACE") ? std::vector{call.space()} : call.node().spaces();
  for (const SpaceInfo& space : spaces) {
    call.out().write(call.json() || &space == spaces.data() ? "" : "\n");
    print_status(
        call, call.node().status(space.id, call.text("--scope")),
        ask_folders(call, {.verb = FolderRequest::Verb::status, .space = space.id}).folders);
  }
  if (spaces.empty()) {
    call.note("There are no spaces yet; 'space create' makes one, and 'join' joins one.");
  }
}

void wait(Invocation& call) {
  if (call.has("--key")) {
    check_key(call.text("--key"));
  } else if (call.has("--hash")) {
    fail(ErrorCode::invalid, "--hash needs --key, the key that is to have it");
  }
  const std::uint64_t copies = std::min<std::uint64_t>(call.number("--copies").value_or(0),
                                                       std::numeric_limits<std::uint32_t>::max());
  const WaitOptions options{.key = call.text("--key"),
                            .hash = call.text("--hash"),
                            .entries_only = call.has("--entries"),
                            .copies = static_cast<std::uint32_t>(copies),
                            .patience = call.patience()};
  const auto start = std::chrono::steady_clock::now();
  const FolderReply reply = ask_folders(
      call, {.verb = FolderRequest::Verb::wait, .space = call.space().id, .wait = options},
      options.patience);
  const WaitResult& result = reply.wait;
  print_status(call, result.status, reply.folders);
  if (!result.done) {
    // A folder that cannot go on ends the wait early.
    const bool late = options.patience.timeout &&
                      std::chrono::floor<std::chrono::milliseconds>(
                          std::chrono::steady_clock::now() - start) >= *options.patience.timeout;
    fail(ErrorCode::incomplete, "{}{}", late ? "timed out: " : "", result.pending);
  }
}

void why(Invocation& call) {
  check_key(call.text("KEY"));
  const Explanation found = call.node().why(call.space().id, call.text("KEY"));
  std::vector<Record> peers;
  Lines lines{{fmt::format("{}: {}", found.state, without_controls(found.next))}};
  if (found.done > 0 && found.done < found.size) {
    lines.push_back(
        {fmt::format("  {} of {} so far", size_text(found.done), size_text(found.size))});
  }
  for (const Explanation::Answer& peer : found.peers) {
    peers.push_back(
        Record().add("node", peer.node).add("address", peer.address).add("answer", peer.answer));
    lines.push_back({"  " + short_id(peer.node), printable(peer.address), peer.answer});
  }
  Record record;
  record.add("state", found.state).add("next", found.next);
  record.add("done", found.done).add("size", found.size).add("peers", peers);
  call.out().write(call.json() ? record.json() + "\n" : columns(lines));
}

Record record_of(const Event& event) {
  Record record;
  record.add("seq", event.seq).add("type", name_of(event.type)).add_or_null("key", event.key);
  record.add("author", event.author).add_or_null("hash", event.hash);
  record.add("size", event.size).add("done", event.done);
  record.add("held", event.held).add("deleted", event.deleted).add("peer", event.peer);
  const KeyState state = event.state.value_or(KeyState());
  const auto known = [&](auto value) { return event.state ? std::optional(value) : std::nullopt; };
  record.add("entry", event.entry).add("live", known(state.live));
  record.add("conflict", known(state.conflict)).add("winner", state.winner);
  record.add_or_null("winner_hash", state.hash).add("winner_size", known(state.size));
  record.add("winner_held", known(state.held));
  return record;
}

/// What a durable event's entry is, and how its key stands if that does not follow.
std::string outcome_of(const Event& event, const KeyState& state) {
  if (!event.entry) {
    return "no entry is left";
  }
  std::string text = size_text(event.size) + (event.held ? "" : ", not here");
  if (event.deleted) {
    text = state.live ? "a delete that lost" : "deleted";
  } else if (event.entry != state.winner) {
    text += state.live ? "; another version wins" : "; the key is deleted";
  }
  return state.conflict ? text + "; in conflict" : text;
}

std::string line_of(const Event& event) {
  std::vector<std::string> parts{event.seq ? fmt::format("{:>6}", *event.seq) : "     -",
                                 fmt::format("{:<13}", name_of(event.type))};
  if (!event.key.empty()) {
    parts.push_back(printable(event.key));
  }
  if (event.state) {
    parts.push_back(outcome_of(event, *event.state));
  } else if (event.type == Event::Type::progress) {
    parts.push_back(size_text(event.done) + " of " + size_text(event.size));
  }
  if (event.peer) {
    parts.push_back((event.seq ? "from " : "") + short_id(*event.peer));
  }
  return joined(parts, "  ");
}

void print_events(Invocation& call, const std::vector<Event>& events) {
  for (const Event& event : events) {
    call.out().write((call.json() ? record_of(event).json() : line_of(event)) + "\n");
  }
}

void events(Invocation& call) {
  const bool follow = call.has("--follow");
  const auto since = call.text("--since") == "now"
                         ? std::nullopt
                         : std::optional(call.number("--since").value_or(0));
  if (follow && call.daemon() == nullptr) {
    fail(ErrorCode::failed, "--follow needs a daemon; start one with 'driftless serve'");
  }
  const SpaceId space = call.space().id;
  // Steady writes would otherwise keep a listing going for ever.
  const std::uint64_t end = call.node().status(space).seq;
  const auto subscription = call.node().subscribe(space, since, follow);
  while (true) {
    const std::vector<Event> events = subscription->next(follow ? 1s : 0s);
    print_events(call, events);
    if (follow) {
      call.out().flush();
      Output::require_reader();
    } else if (events.empty() || events.back().seq > end) {
      return;
    }
  }
}

}  // namespace

CommandGroup status_commands() {
  return {
      "Watching",
      {
          {"status",
           "Show how replication stands",
           {optional_argument("SPACE", "Only this space"),
            option("--scope", "SCOPE", "Count only tree:PATH, children:PATH or key:KEY")},
           status},
          {"wait",
           "Return once all that the peers have now is here",
           {space_argument, option("--key", "KEY", "Only until this key and its content are here"),
            option("--hash", "HEX", "With --key: until it has this hash"),
            flag("--entries", "Do not wait for content"),
            option("--copies", "N", "Also until this many other members hold all the content"),
            timeout_option},
           wait},
          {"why",
           "Explain why a key's content is or is not here",
           {space_argument, argument("KEY", "The key to explain")},
           why},
          {"events",
           "Print the change feed",
           {space_argument,
            option("--since", "SEQ", "Only what came after this position, or after 'now'"),
            flag("--follow", "Go on as things happen; needs a daemon", "-f")},
           events},
      }};
}

}  // namespace driftless::cli

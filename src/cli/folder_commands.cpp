#include "cli/folder_commands.h"

#include <algorithm>
#include <charconv>
#include <ctime>

#include "base/clock.h"
#include "base/fail.h"
#include "base/text/units.h"
#include "cli/daemon.h"
#include "cli/describe.h"
#include "cli/folder_service.h"
#include "cli/text.h"

namespace driftless::cli {
namespace {

using folder::FolderStatus;
using folder::Mode;
using folder::Problem;
using Verb = FolderRequest::Verb;

constexpr std::string_view merging_note =
    "Its files are merged with the space. Any that are older than their delete on another device "
    "go to the trash, and 'trash restore' brings them back. ";

constexpr Parameter send_only_flag = flag("--send-only", "Never change the folder's files");
constexpr Parameter receive_only_flag = flag("--receive-only", "Never send the folder's changes");
constexpr Parameter two_way_flag = flag("--two-way", "Send and receive (default for a new folder)");

folder::Placement placement(const Invocation& call) {
  if (call.text("DIR").empty()) {
    fail(ErrorCode::invalid, "DIR is empty; name a directory, such as '.'");
  }
  folder::Placement found{call.path("DIR")};
  for (const Mode mode : {Mode::two_way, Mode::send_only, Mode::receive_only}) {
    if (call.has(fmt::format("--{}", name_of(mode))) && std::exchange(found.mode, mode)) {
      fail(ErrorCode::invalid, "give only one of --send-only, --receive-only and --two-way");
    }
  }
  return found;
}

std::string_view name_of(Problem::Kind kind) {
  switch (kind) {
    case Problem::Kind::skipped: return "skipped";
    case Problem::Kind::local_change:
    case Problem::Kind::unconfirmed: return "not-sent";
    case Problem::Kind::failed: return "failed";
  }
  return "unknown";
}

std::string state_text(const FolderStatus& status) {
  std::string text(name_of(status.state));
  if (status.held_deletes > 0) {
    text += ", holding " + count_text(status.held_deletes, "delete");
  } else if (status.pending > 0) {
    text += ", " + count_text(status.pending, "file") + " to go";
  }
  return text;
}

Record record_in(const SpaceInfo& space, const FolderStatus& status) {
  return record_of(status).add("space", space.id).add("name", space.name);
}

/// Prints the result, and then serves if this process has become the daemon.
void print_and_serve(Invocation& call, Daemon* foreground, Record record, std::string_view text,
                     const std::string& note) {
  if (foreground != nullptr) {
    foreground->describe(record);
  }
  call.print(record, text);
  call.note(note);
  if (foreground != nullptr) {
    call.note(foreground->description() + ". Ctrl-C stops it, and 'serve' goes on from there.");
    foreground->run(call);
  }
}

void share(Invocation& call) {
  const FolderRequest request{
      .verb = Verb::share, .placement = placement(call), .join = {.name = call.text("--name")}};
  const auto foreground = Daemon::start(call);
  const FolderReply reply = ask_folders(call, request);
  const bool write = call.has("--write");
  const InviteInfo invite =
      call.node().invite(reply.space.id, write ? Access::write : Access::read);
  Record record = record_of(reply.space);
  record.add("ticket", invite.ticket).add("path", reply.folders.at(0).path);
  print_and_serve(call, foreground.get(), record, invite.ticket,
                  fmt::format("Sharing {} as {}. Whoever has this ticket can {} it, with "
                              "'driftless join TICKET DIR'.",
                              in_quotes(reply.folders.at(0).path), title_of(reply.space),
                              write ? "read and change" : "read"));
}

void add_folder(Invocation& call) {
  FolderRequest request{.verb = Verb::add, .placement = placement(call)};
  const SpaceInfo space = call.space();
  request.space = space.id;
  const FolderStatus status = ask_folders(call, request).folders.at(0);
  call.print(record_in(space, status),
             fmt::format("{} is kept in step with {}, {}{}.", in_quotes(status.path),
                         title_of(space), name_of(status.mode),
                         call.daemon() != nullptr ? "" : ", while 'serve' or 'wait' runs"));
}

void remove_folder(Invocation& call) {
  const SpaceInfo space = call.space();
  ask_folders(call, {.verb = Verb::remove, .space = space.id});
  call.print(record_of(space),
             fmt::format("Detached the folder of {}. Its files stay.", title_of(space)));
}

void list_folders(Invocation& call) {
  std::vector<Row> rows;
  for (const FolderStatus& status : ask_folders(call, {.verb = Verb::list}).folders) {
    const SpaceInfo space = call.node().find_space(status.space.hex());
    std::string state = state_text(status);
    if (!status.problems.empty()) {
      state += fmt::format(", {} not synced", count_text(status.problems.size(), "file"));
    }
    rows.push_back({record_in(space, status),
                    {space.name.empty() ? short_id(space.id) : printable(space.name),
                     printable(status.path), std::string(name_of(status.mode)), state}});
  }
  call.print({"SPACE", "PATH", "MODE", "STATE"}, rows);
}

template <Verb verb>
void decide(Invocation& call) {
  const Patience patience = call.patience();
  const SpaceInfo space = call.space();
  const FolderStatus status =
      ask_folders(call, {.verb = verb, .space = space.id}, patience).folders.at(0);
  call.out().write(call.json() ? record_in(space, status).json() + "\n"
                               : columns(lines_of(status)));
}

void print_files(Invocation& call, const std::vector<folder::TrashedFile>& files) {
  std::vector<Row> rows;
  rows.reserve(files.size());
  for (const auto& [key, time, size] : files) {
    rows.push_back({Record().add("key", key).add("time", time).add("size", size),
                    {time_text(time), size_text(size), printable(key)}});
  }
  call.print({"TRASHED", "SIZE", "KEY"}, rows);
}

void list_trash(Invocation& call) {
  const FolderRequest request{
      .verb = Verb::trash, .space = call.space().id, .prefix = call.text("PREFIX")};
  print_files(call, ask_folders(call, request).files);
}

/// In microseconds since 1970.
std::uint64_t parse_time(const std::string& text) {
  std::uint64_t number = 0;
  if (const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
      error == std::errc() && *end == '\0') {
    return number;
  }
  for (const char* format : {"%F %T", "%FT%T", "%F %R", "%FT%R", "%F"}) {
    std::tm parts{.tm_isdst = -1};
    if (const char* end = ::strptime(text.c_str(), format, &parts);
        end != nullptr && *end == '\0') {
      return static_cast<std::uint64_t>(std::max<std::time_t>(std::mktime(&parts), 0)) * 1'000'000;
    }
  }
  try {
    const auto ago = static_cast<std::uint64_t>(parse_duration(text).count());
    return wall_now() - (std::min(ago, wall_now() / 1000) * 1000);
  } catch (const Error&) {
    fail(ErrorCode::invalid,
         "--before takes a local time such as '2024-01-31 17:45', an age such as 2h, or "
         "microseconds since 1970, not {}",
         in_quotes(text));
  }
}

void restore(Invocation& call) {
  FolderRequest request{.verb = Verb::restore, .prefix = call.text("PREFIX")};
  if (call.has("--before")) {
    request.before = parse_time(call.text("--before"));
  }
  request.space = call.space().id;
  print_files(call, ask_folders(call, request).files);
}

}  // namespace

std::vector<Parameter> with_folder_parameters(std::vector<Parameter> parameters) {
  parameters.insert(parameters.end(), {send_only_flag, receive_only_flag, two_way_flag});
  return Daemon::with_parameters(std::move(parameters));
}

void refuse_folder_parameters(const Invocation& call) {
  for (const Parameter& parameter : with_folder_parameters({})) {
    if (call.has(parameter.name)) {
      fail(ErrorCode::invalid, "{} needs DIR, the folder to keep in step", parameter.name);
    }
  }
}

void join_folder(Invocation& call, const std::string& ticket, const JoinOptions& options) {
  const FolderRequest request{
      .verb = Verb::join, .placement = placement(call), .ticket = ticket, .join = options};
  const auto foreground = Daemon::start(call);
  const FolderReply reply = ask_folders(call, request);
  const FolderStatus& status = reply.folders.at(0);
  print_and_serve(call, foreground.get(),
                  record_of(reply.space).add("path", status.path).add("merging", reply.merging),
                  fmt::format("Joined {}. {} is kept in step with it, {}.", title_of(reply.space),
                              in_quotes(status.path), name_of(status.mode)),
                  std::string(reply.merging ? merging_note : "") +
                      "'wait' returns once it is all on the disk.");
}

Record record_of(const FolderStatus& status) {
  std::vector<Record> problems;
  problems.reserve(status.problems.size());
  for (const auto& [key, kind, reason] : status.problems) {
    problems.push_back(Record().add("key", key).add("kind", name_of(kind)).add("reason", reason));
  }
  Record record;
  record.add("path", status.path).add("mode", name_of(status.mode));
  record.add("state", name_of(status.state)).add_or_null("message", status.message);
  record.add("pending", status.pending).add("held_deletes", status.held_deletes);
  record.add("files_read", status.files_read)
      .add("outdated", status.outdated)
      .add("problems", problems);
  return record;
}

std::vector<std::vector<std::string>> lines_of(const FolderStatus& status) {
  std::vector<std::vector<std::string>> lines{
      {"  folder", fmt::format("{} ({}): {}", printable(status.path), name_of(status.mode),
                               state_text(status))}};
  if (!status.message.empty()) {
    lines.push_back({"", without_controls(status.message)});
  }
  if (status.outdated > 0) {
    lines.push_back({"  outdated", count_text(status.outdated, "file") +
                                       " had been deleted elsewhere; see 'trash ls'"});
  }
  for (const auto& [key, kind, reason] : status.problems) {
    lines.push_back(
        {fmt::format("  {}", name_of(kind)), printable(key) + ": " + without_controls(reason)});
  }
  return lines;
}

CommandGroup folder_commands() {
  return {"Folders",
          {
              {"share", "Keep a directory in step with a new space, and print a ticket",
               with_folder_parameters({argument("DIR", "The directory"),
                                       option("--name", "NAME", "What to call the space"),
                                       flag("--write", "Let the ticket's holders change files")}),
               share},
              {"folder add",
               "Keep a directory in step with a space",
               {space_argument, argument("DIR", "The directory; what it has is merged"),
                send_only_flag, receive_only_flag, two_way_flag},
               add_folder},
              {"folder rm",
               "Detach a space's directory, and keep the files",
               {space_argument},
               remove_folder},
              {"folder ls", "List the folders", {}, list_folders},
              {"folder confirm",
               "Send the deletes that paused a folder, or files that a peer stopped ignoring",
               {space_argument, timeout_option},
               decide<Verb::confirm>},
              {"folder revert",
               "Undo those deletes, or the changes in a receive-only folder",
               {space_argument, timeout_option},
               decide<Verb::revert>},
              {"trash ls",
               "List the files that peers replaced or deleted",
               {space_argument, optional_argument("PREFIX", "Only this file or directory")},
               list_trash},
              {"trash restore",
               "Bring files back from the trash",
               {space_argument, argument("PREFIX", "A file or directory; / for all"),
                option("--before", "TIME", "Only versions that came to the trash before then")},
               restore},
          }};
}

}  // namespace driftless::cli

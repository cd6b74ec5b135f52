// The man page and the shells' completions, both from the table of commands.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "cli/command.h"
#include "cli/invocation.h"
#include "config/settings.h"

namespace driftless::cli {
namespace {

// The man page

constexpr std::string_view opening = R"(.TH DRIFTLESS 1
.nh
.ad l
.SH NAME
driftless \- local-first, peer-to-peer replication of keys and content
.SH SYNOPSIS
.B driftless
.I COMMAND
.RI [ ARGUMENTS ]
.SH DESCRIPTION
A space is a map of keys to content that its members keep in step, with no server.
A command talks to the node's daemon if one runs, and otherwise opens the store itself.
.SH OPTIONS
)";

constexpr std::string_view closing = R"(.SH EXIT STATUS
0 done; 1 failed; 2 wrong usage; 3 not found; 4 timed out, or the content is not here;
5 a condition did not hold.
.SH SEE ALSO
The tutorial and references in
.IR /usr/share/doc/driftless/docs .
)";

/// One line of text that roff shows as it is.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '-': line += "\\-"; break;
      case '\\': line += "\\e"; break;
      case '\'': line += "\\(aq"; break;
      default: line += letter;
    }
  }
  return line;
}

std::string paragraph(std::string_view tag, std::string_view text) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(tag), roff(text));
}

std::string paragraphs(const std::vector<Parameter>& parameters) {
  std::string text;
  for (const Parameter& each : parameters) {
    text += paragraph(fmt::format("{}{}{}{}{}", each.letter, each.letter.empty() ? "" : ", ",
                                  each.name, each.value.empty() ? "" : " ", each.value),
                      each.help);
  }
  return text;
}

void manual(Invocation& call) {
  std::string page = std::string(opening) + paragraphs(common_parameters()) + ".SH COMMANDS\n";
  for (const CommandGroup& group : command_groups()) {
    page += fmt::format(".SS {}\n", roff(group.title));
    for (const Command& command : group.commands) {
      page += paragraph(synopsis(command), command.summary);
      page += ".RS\n" + paragraphs(command.parameters) + ".RE\n";
    }
  }
  page += ".SH SETTINGS\nThey are kept in config.toml, in the node's directory.\n";
  for (const config::Setting& setting : config::settings()) {
    page += paragraph(setting.name, setting.about);
  }
  call.out().write(page + std::string(closing));
}

// Completion

/// Words, each with what it means.
using Candidates = std::map<std::string, std::string_view>;

/// A command line up to the cursor.
struct Typed {
  std::string words;  ///< Those that are whole and not options, each followed by a space.
  std::string last;   ///< The one that is being typed.
  bool wants_value = false;
};

/// The command with the longest name that the words start with.
const Command* command_of(const std::string& words) {
  const Command* found = nullptr;
  for (const CommandGroup& group : command_groups()) {
    for (const Command& command : group.commands) {
      if (words.starts_with(std::string(command.name) + " ") &&
          (found == nullptr || command.name.size() > found->name.size())) {
        found = &command;
      }
    }
  }
  return found;
}

std::vector<Parameter> options_after(const std::string& words) {
  std::vector<Parameter> options = common_parameters();
  if (const Command* command = command_of(words)) {
    options.insert(options.end(), command->parameters.begin(), command->parameters.end());
  }
  options.push_back(flag("--help", "Show the help"));
  std::erase_if(options, [](const Parameter& each) { return each.positional(); });
  return options;
}

Typed read_line(const std::string& line) {
  const std::size_t last_start = line.rfind(' ') + 1;
  Typed typed{.last = line.substr(last_start)};
  std::istringstream whole(line.substr(0, last_start));
  std::string word;
  for (whole >> word; whole >> word;) {
    if (!typed.wants_value && !word.starts_with('-')) {
      typed.words += word + " ";
    }
    typed.wants_value = std::ranges::any_of(options_after(typed.words), [&](const Parameter& each) {
      return !each.value.empty() && (each.name == word || each.letter == word);
    });
  }
  return typed;
}

Candidates next_words(const std::string& words) {
  Candidates found;
  for (const CommandGroup& group : command_groups()) {
    for (const Command& command : group.commands) {
      if (command.name.starts_with(words)) {
        const std::string_view rest = command.name.substr(words.size());
        const std::size_t space = rest.find(' ');
        found.emplace(rest.substr(0, space),
                      space == std::string_view::npos ? command.summary : group.title);
      }
    }
  }
  if (words == "config ") {
    for (const config::Setting& setting : config::settings()) {
      found.emplace(setting.name, setting.about);
    }
  }
  return found;
}

void complete(Invocation& call) {
  const Typed typed = read_line(call.text("LINE"));
  if (typed.wants_value) {
    return;
  }
  Candidates candidates = next_words(typed.words);
  if (typed.last.starts_with('-')) {
    for (const Parameter& each : options_after(typed.words)) {
      candidates.emplace(each.name, each.help);
    }
  }
  for (const auto& [word, about] : candidates) {
    if (word.starts_with(typed.last)) {
      call.print(ObjectWriter().add("word", word).add("about", about),
                 fmt::format("{}\t{}", word, about));
    }
  }
}

}  // namespace

CommandGroup manual_commands() {
  return {.title = "For shells and packagers",
          .commands = {
              {.name = "manual", .summary = "Print the man page, as roff", .run = manual},
              {.name = "complete",
               .summary = "List the words that could finish a command line",
               .parameters = {argument("LINE", "The line up to the cursor, from 'driftless' on")},
               .run = complete},
          }};
}

}  // namespace driftless::cli

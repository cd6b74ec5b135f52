#include "cli/output/help.h"

#include <fmt/core.h>

#include <vector>

#include "cli/output/text.h"

namespace driftless::cli {
namespace {

using Lines = std::vector<std::vector<std::string>>;

void add_parameters(Lines& lines, const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    lines.push_back(
        {fmt::format("  {}{}{} {}", parameter.letter, parameter.letter.empty() ? "" : ", ",
                     parameter.name, parameter.value),
         std::string(parameter.help)});
  }
}

std::vector<std::string> line_for(const Command& command) {
  return {fmt::format("  {}", command.name), std::string(command.summary)};
}

}  // namespace

std::string version_text() { return "driftless " DRIFTLESS_VERSION "\n"; }

std::string overview() {
  Lines lines;
  for (const CommandGroup& group : command_groups()) {
    lines.emplace_back();
    lines.push_back({std::string(group.title)});
    for (const Command& command : group.commands) {
      lines.push_back(line_for(command));
    }
  }
  lines.emplace_back();
  lines.push_back({"Everywhere"});
  add_parameters(lines, common_parameters());
  add_parameters(
      lines, {flag("--help", "Explain a command", "-h"), flag("--version", "Print the version")});
  return "driftless keeps keys and files in step between devices, with no server.\n\n"
         "Usage: driftless COMMAND [ARGUMENTS]\n" +
         columns(lines);
}

std::string commands_under(std::string_view words) {
  const std::string start = fmt::format("{} ", words);
  Lines lines;
  for (const CommandGroup& group : command_groups()) {
    for (const Command& command : group.commands) {
      if (command.name.starts_with(start)) {
        lines.push_back(line_for(command));
      }
    }
  }
  return columns(lines);
}

std::string help_for(const Command& command) {
  Lines lines;
  add_parameters(lines, command.parameters);
  add_parameters(lines, common_parameters());
  const std::string related = commands_under(command.name);
  return fmt::format("{}.\n\nUsage: driftless {}\n\n{}{}{}", command.summary, synopsis(command),
                     columns(lines), related.empty() ? "" : "\nSee also\n", related);
}

}  // namespace driftless::cli

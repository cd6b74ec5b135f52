#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"

namespace driftless::cli {

std::string version_text();
/// Every command, one line each.
std::string overview();
/// The commands whose names go on from `words`, such as "space"; empty if there are none.
std::string commands_under(std::string_view words);
std::string help_for(const Command& command);

}  // namespace driftless::cli

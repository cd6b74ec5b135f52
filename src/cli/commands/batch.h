#pragma once

#include <vector>

#include "cli/files.h"
#include "driftless/entries.h"

namespace driftless::cli {

/// Reads JSON Lines such as {"key":K,"value":TEXT}, {"key":K,"file":PATH} and
/// {"key":K,"delete":true}, each with an optional "if_heads". An error names the first bad line.
std::vector<Change> read_batch(InputFile& input);

}  // namespace driftless::cli

// The parts that folders have in other groups' commands.
#pragma once

#include <string>
#include <vector>

#include "api/operations/spaces.h"
#include "cli/command.h"
#include "cli/invocation.h"

namespace driftless::cli {

/// `parameters` and those of a command that attaches a folder and may then serve it.
std::vector<Parameter> with_folder_parameters(std::vector<Parameter> parameters);
/// Throws `invalid` if any of those was given.
void refuse_folder_parameters(const Invocation& call);
/// `join TICKET DIR`.
void join_folder(Invocation& call, const api::Join& join);

/// The folder's lines in `status`.
std::vector<std::vector<std::string>> lines_of(const FolderStatus& status);

}  // namespace driftless::cli

// Short names for the public types of folders.
#pragma once

#include "driftless/folders.h"

namespace driftless::folder {

using Mode = FolderMode;
using State = FolderState;
using Problem = FolderProblem;

}  // namespace driftless::folder

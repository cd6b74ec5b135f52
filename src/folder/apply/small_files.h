#pragma once

#include <span>
#include <string>

#include "folder/workspace.h"

namespace driftless::folder {

/// A file whose content can be read without reading a row.
struct SmallFile {
  const LocalSpace::SmallContent& content;
  const Version& version;
  std::string& staged;  ///< It is set to the staged file's key.
};

/// Writes the files under the directory `staging`, on several cores. One that fails is left out,
/// so that the caller can try it singly and report the cause.
void stage_small_files(Workspace& work, FileTree& disk, const std::string& staging,
                       std::span<const SmallFile> files);

}  // namespace driftless::folder

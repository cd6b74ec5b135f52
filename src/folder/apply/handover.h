#pragma once

#include <optional>
#include <string>

#include "folder/workspace.h"

namespace driftless::folder {

/// Gives the folder the very file into which the node has downloaded a large blob, so that its
/// bytes are verified once and written once.
///
/// The file gets a hard link in the folder's reserved directory, and the node then serves it from
/// there and removes its own name for it. Only after that may the link be moved to its key. So a
/// user can never write to a file that the node takes for its own.
class Handover {
 public:
  Handover(Workspace& work, FileTree& disk) : work_(work), disk_(disk) {}

  /// Returns the link, which has the version's attributes and the permissions of a new file.
  /// Returns nothing if the content has to be copied. `scratch` is a free name for a staged file.
  std::optional<std::string> link(const std::string& key, const Version& version,
                                  const std::string& scratch);
  /// Has the node give up the file. The link must be durable. Returns false if the node keeps it.
  bool complete(const std::string& key, const FileContent& content);
  /// Tells the node that the link has moved to its key.
  void placed(const std::string& key, const FileContent& content, const FileStat& stat);
  /// Takes back the links that were not placed.
  void finish();

 private:
  [[nodiscard]] Lender::Offer offer_for(const std::string& key, const FileContent& content) const;

  Workspace& work_;
  FileTree& disk_;
  bool used_ = false;
};

/// Removes the links that a crash or a failure has left. A link may be the only copy of its
/// content, so the node first copies it. Returns false if some links remain, for lack of room.
bool take_back_links(Lender& lender, FileTree& disk);

}  // namespace driftless::folder

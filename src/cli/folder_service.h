// How commands reach the node's folders, in the daemon or else in their own process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/invocation.h"
#include "control/server.h"
#include "folder/folders.h"

namespace driftless::cli {

/// One call of `Folders`, with the arguments that it takes.
struct FolderRequest {
  enum class Verb : std::uint8_t {
    share,
    join,
    add,
    remove,
    list,
    status,
    wait,
    confirm,
    revert,
    trash,
    restore,
  };
  Verb verb = Verb::list;
  SpaceId space;
  folder::Placement placement;
  std::string ticket;
  JoinOptions join;  ///< `share` takes its name, too.
  WaitOptions wait;
  std::string prefix;
  std::optional<std::uint64_t> before;
};

struct FolderReply {
  SpaceInfo space;
  /// All of them for `list`, and otherwise the space's, if it has one.
  std::vector<folder::FolderStatus> folders;
  WaitResult wait;
  std::vector<folder::TrashedFile> files;
  bool merging = false;  ///< The directory that has joined had files.
};

void add_folder_service(control::Services& services, folder::Folders& folders);
FolderReply ask_folders(Invocation& call, const FolderRequest& request,
                        const Patience& patience = {});
/// Syncs the space, and without a daemon its folder too.
SyncResult sync_with_folder(Invocation& call, const SyncOptions& options);

}  // namespace driftless::cli

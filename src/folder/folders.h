// The entry point of live folders.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "driftless/node.h"
#include "folder/types.h"

namespace driftless::folder {

class Folder;
struct Attachment;

struct FolderOptions {
  std::string node_directory;  ///< Never synced, even if it lies in a folder.
  std::chrono::milliseconds trash_keep{};
  /// True: folders are kept in step all along. False: one is, once a call needs it to be.
  bool live = true;
};

/// Where a folder is, and which way it syncs.
struct Placement {
  std::string path;          ///< Absolute.
  std::optional<Mode> mode;  ///< If empty: as it was, or else two-way.
};

struct Joined {
  SpaceInfo space;
  bool merging = false;  ///< The directory had files.
};

/// A node's directories that are kept in step with its spaces, at most one for each space.
/// Any thread may call any function. Those that take a space throw `not_found` if it has no folder,
/// unless they say otherwise. The node must outlive this.
class Folders {
 public:
  Folders(Node& node, FolderOptions options);
  ~Folders();

  /// Makes a space for the directory, unless it is attached already. `name` defaults to its own.
  SpaceInfo share(const Placement& placement, const std::string& name);
  /// Joins, and attaches the directory, making it if need be. Files that it has are not fetched.
  Joined join(const std::string& ticket, JoinOptions options, const Placement& placement);
  /// Attaches the directory, making it if need be, and merges what it has with the space.
  FolderStatus add(const SpaceId& space, const Placement& placement);
  /// Detaches it. The files stay, and the node takes copies of those that it served from there.
  void remove(const SpaceId& space);

  std::vector<FolderStatus> list();
  /// Empty if the space has no folder.
  std::optional<FolderStatus> status(const SpaceId& space);
  /// `Node::wait`, and then until local changes are in the space and the peers' are on the disk.
  /// It ends early, not done, if the folder is paused or a file fails. The space needs no folder.
  WaitResult wait(const SpaceId& space, const WaitOptions& options);
  /// `Node::sync`. A folder that is not live first sends its changes, and afterwards takes the
  /// peers', unless it has yet to be merged. The space needs no folder.
  SyncResult sync(const SpaceId& space, const SyncOptions& options);

  /// Sends the deletes that wait for confirmation. If none do, it sends the files that were ignored
  /// until a peer changed the rules.
  FolderStatus confirm(const SpaceId& space, const Patience& patience = {});
  /// Undoes local changes that have not been sent: deletes that wait for confirmation, and any in a
  /// folder that sends nothing. Files that are undone go to the trash.
  FolderStatus revert(const SpaceId& space, const Patience& patience = {});

  /// By key, and newest first.
  std::vector<TrashedFile> trash(const SpaceId& space, const std::string& prefix);
  /// Brings back, for each key, the newest version that came to the trash before `before`.
  std::vector<TrashedFile> restore(const SpaceId& space, const std::string& prefix,
                                   std::optional<std::uint64_t> before);
  void set_trash_keep(std::chrono::milliseconds keep);

 private:
  /// What to do about a folder that is attached again and has lost its marker.
  enum class Lost : std::uint8_t { pause, merge };

  std::shared_ptr<Folder> find(const SpaceId& space);
  std::shared_ptr<Folder> require(const SpaceId& space);
  std::shared_ptr<Folder> running(std::shared_ptr<Folder> folder);
  std::vector<std::shared_ptr<Folder>> all();
  /// The space whose folder is at exactly this path. Throws if the path overlaps any other folder.
  std::optional<SpaceId> owner_of(const std::string& path);
  void attach(const SpaceId& space, const Placement& placement, const std::string& policy,
              Lost lost = Lost::pause);
  void open(const Attachment& attachment);

  Node& node_;
  std::mutex changing_;  ///< Held while folders are attached, detached or started.
  std::mutex mutex_;     ///< For the members below.
  FolderOptions options_;
  std::map<SpaceId, std::shared_ptr<Folder>> folders_;
};

}  // namespace driftless::folder

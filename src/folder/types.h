// What callers tell folders, and what they learn about them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "driftless/ids.h"
#include "driftless/spaces.h"

namespace driftless::folder {

/// The numbers are stored.
enum class Mode : std::uint8_t { two_way = 0, send_only = 1, receive_only = 2 };

enum class State : std::uint8_t {
  stopped,  ///< No daemon runs.
  joining,  ///< It waits for a peer's entries, to merge the files that were here with them.
  scanning,
  syncing,
  idle,
  paused,
};

std::string_view name_of(Mode mode);
std::string_view name_of(State state);

/// A file that is not in step.
struct Problem {
  enum class Kind : std::uint8_t {
    skipped,       ///< It cannot be synced, and waiting would not help.
    local_change,  ///< It was changed in a folder that sends nothing.
    failed,        ///< It is tried again until it works.
    unconfirmed,   ///< It was ignored until a peer changed the rules, and waits for `confirm`.
  };
  std::string key;
  Kind kind = Kind::failed;
  std::string reason;
};

struct FolderStatus {
  SpaceId space;
  std::string path;
  Mode mode = Mode::two_way;
  State state = State::stopped;
  std::string message;             ///< What the user has to do, if anything, and why.
  std::uint64_t pending = 0;       ///< Files and directories still to be sent or received.
  std::uint64_t held_deletes = 0;  ///< Deletes that wait for confirmation.
  std::uint64_t files_read = 0;    ///< Files hashed since the daemon started.
  /// Files that a merge has found to be older than their keys' deletes, since the daemon started.
  std::uint64_t outdated = 0;
  std::vector<Problem> problems;
};

struct TrashedFile {
  std::string key;
  std::uint64_t time = 0;  ///< When it was replaced or deleted, in microseconds since 1970.
  std::uint64_t size = 0;
};

}  // namespace driftless::folder

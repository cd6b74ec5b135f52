#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "base/files/file_stat.h"
#include "driftless/node.h"

namespace driftless {

class Driver;

/// What a folder needs of its space beyond the public API. The node must be in this process.
/// One thread at a time may use it, and a space can have only one.
class LocalSpace {
 public:
  /// Tells the node which of the folder's files have some plain content.
  struct Offer {
    struct File {
      std::string path;
      FileStat stat;  ///< The file had this stat when it was known to have the content.
    };
    Digest hash;
    std::vector<File> files;
    /// Paths that no longer have the content, whatever their stats say.
    std::vector<std::string> withdrawn;
    /// The keys that the files stand for. If any other key or a block keeps the content, the node
    /// has to have a copy of its own.
    std::set<std::string> keys;
    /// Opens the first file, if the node is to read it when it lacks the content.
    std::function<Source()> open;
  };
  enum class Holding : std::uint8_t {
    absent,    ///< The node did not hold the content, and does not.
    lost,      ///< It was lent, and no file has it any longer.
    held,      ///< The node could serve it before, too.
    restored,  ///< It can serve it now, and could not before.
  };
  struct Heads {
    std::vector<EntryInfo> entries;  ///< They are as `Node::heads` gives them.
    /// A revocation has removed a newer head, which may yet come back under the owner's seal.
    bool awaits_reseal = false;
  };

  /// `wake` is called, on any thread, when `take_changed_files` has something to give.
  LocalSpace(Node& node, const SpaceId& space, std::function<void()> wake);
  LocalSpace(const LocalSpace&) = delete;
  LocalSpace& operator=(const LocalSpace&) = delete;
  ~LocalSpace();

  Heads heads(const std::string& key);
  /// Works like `Node::write`, for changes that describe the folder's own files.
  void write(std::vector<Change> changes, const std::stop_token& stop);

  /// Returns how the node holds each offer's content afterwards. The files must be durable, because
  /// the node may free its own copies. If `keep_own`, no file stands for an entry of this node.
  std::vector<Holding> lend(const std::vector<Offer>& offers, bool keep_own);
  /// Returns the content whose lent files the node has found changed since the last call.
  std::set<Digest> take_changed_files();

  /// Checks whether more re-seals may come. Returns true if none will. Otherwise the caller should
  /// call it again in a while.
  bool finish_revocations(Instant now);

 private:
  struct Comparison;

  Driver& driver_;
  SpaceId space_;
  std::function<void()> wake_;
  std::unique_ptr<Comparison> comparison_;
  Instant awaiting_since_ = never;

  std::mutex mutex_;
  std::set<Digest> changed_files_;
};

}  // namespace driftless

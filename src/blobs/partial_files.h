#pragma once

#include <memory>
#include <string>

#include "blobs/disk/buffer_file.h"
#include "blobs/packs.h"
#include "blobs/tree/large_blob.h"

namespace driftless {

/// The verified groups of one download, and their part of its tree. A blob that will be packed
/// stays in memory unless it is closed unfinished. For one thread at a time.
///
/// No journal is kept, since the tree tells what may have been written. A checkpoint after the
/// tree's last slot lists the groups that were synced; the others are verified again on opening.
class PartialFiles {
 public:
  PartialFiles(std::shared_ptr<BlobFiles> files, std::string name, const Root& root);

  [[nodiscard]] const LargeBlob& blob() const { return blob_; }
  [[nodiscard]] const Groups& groups() const { return groups_; }

  /// These two take only what has been verified, and a group only after a proof of it.
  void write_proof(GroupRange groups, ByteView proof);
  void write_groups(GroupRange groups, ByteView data);
  /// Forgets groups that have turned out to be damaged.
  void forget(GroupRange groups);

  /// Makes the progress durable.
  void save();
  /// Moves the complete blob into the store. It can still be read here.
  StoredBlob finish(Packs& packs);
  void discard();

  /// Returns the bytes freed.
  static std::uint64_t remove(Disk& disk, const std::string& name);

 private:
  [[nodiscard]] bool on_disk() const { return blob_.data.file != data_buffer_; }
  [[nodiscard]] std::string name_of(std::string_view suffix) const;
  void resume();
  [[nodiscard]] Groups read_checkpoint() const;
  void write_checkpoint();
  void move_to_disk();
  void sync();
  StoredBlob pack(Packs& packs);
  StoredBlob seal();

  std::shared_ptr<BlobFiles> files_;
  std::string name_;
  std::shared_ptr<BufferFile> data_buffer_;
  std::shared_ptr<BufferFile> tree_buffer_;
  LargeBlob blob_;
  ProofWriter proofs_;
  Groups groups_;
  Groups synced_;
  std::uint64_t unsynced_bytes_ = 0;
  bool trusts_checkpoint_ = false;  ///< Some groups were verified only before it was opened.
};

}  // namespace driftless

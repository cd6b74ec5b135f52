#pragma once

#include <memory>

#include "blobs/disk/disk.h"
#include "sim/folder/fs/volume.h"

namespace driftless::sim {

/// A blob store's disk, whose lent files are those of a `Volume`. A file that has a hard link on
/// the volume changes with it.
class LendingDisk final : public Disk {
 public:
  LendingDisk(std::shared_ptr<Disk> own, const Volume& volume);

  std::shared_ptr<File> open_lent(const std::string& path) override;
  std::shared_ptr<File> open(const std::string& name) override;
  void remove(const std::string& name) override;
  std::optional<std::string> local_path(const std::string& name) override { return name; }

  std::shared_ptr<File> create(const std::string& name) override { return own_->create(name); }
  void rename(const std::string& from, const std::string& to) override { own_->rename(from, to); }
  std::vector<std::string> list(const std::string& folder) override { return own_->list(folder); }
  void sync_folder(const std::string& folder) override { own_->sync_folder(folder); }
  std::optional<std::uint64_t> room() override { return own_->room(); }

 private:
  std::shared_ptr<Disk> own_;
  const Volume& volume_;
};

}  // namespace driftless::sim

#include "sim/folder/fs/lending_disk.h"

namespace driftless::sim {
namespace {

class VolumeFile final : public File {
 public:
  explicit VolumeFile(InodePtr inode) : inode_(std::move(inode)) {}

  std::size_t read(std::uint64_t offset, std::span<char> out) override {
    return offset < size() ? inode_->data->bytes.copy(out.data(), out.size(), offset) : 0;
  }
  std::uint64_t size() override { return inode_->data->bytes.size(); }
  bool removed() override { return inode_->links == 0; }

  void write(std::uint64_t /*offset*/, ByteView /*bytes*/) override { refuse(); }
  void truncate(std::uint64_t /*size*/) override { refuse(); }
  void sync() override { refuse(); }

 private:
  static void refuse() { violate("no saved version vanishes: the store writes to a lent file"); }

  InodePtr inode_;
};

}  // namespace

LendingDisk::LendingDisk(std::shared_ptr<Disk> own, const Volume& volume)
    : own_(std::move(own)), volume_(volume) {
  volume_.store_links().read = [disk = own_](const std::string& name) {
    const auto file = disk->open(name);
    return file ? data_of(Extent{file}.read(0, file->size())) : nullptr;
  };
}

std::shared_ptr<File> LendingDisk::open(const std::string& name) {
  auto file = own_->open(name);
  const auto& shared = volume_.store_links().shared;
  return file && shared.contains(name) ? std::make_shared<VolumeFile>(shared.at(name)) : file;
}

void LendingDisk::remove(const std::string& name) {
  own_->remove(name);
  if (const auto linked = volume_.store_links().shared.extract(name)) {
    --linked.mapped()->links;
    linked.mapped()->ctime_ns = volume_.now_ns();
  }
}

std::shared_ptr<File> LendingDisk::open_lent(const std::string& path) {
  InodePtr inode = volume_.at_path(path);
  return inode && inode->is_file() ? std::make_shared<VolumeFile>(std::move(inode)) : nullptr;
}

}  // namespace driftless::sim

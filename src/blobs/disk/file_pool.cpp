#include "blobs/disk/file_pool.h"

#include <algorithm>

#include "base/fail.h"

namespace driftless {

class FilePool::Member final : public File {
 public:
  Member(std::shared_ptr<FilePool> pool, std::string name)
      : pool_(std::move(pool)), name_(std::move(name)) {}
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member() override { pool_->take(this); }

  std::size_t read(std::uint64_t offset, std::span<char> out) override {
    return file()->read(offset, out);
  }
  void write(std::uint64_t offset, ByteView bytes) override { file()->write(offset, bytes); }
  void truncate(std::uint64_t size) override { file()->truncate(size); }
  // A sync covers what was written through earlier descriptors too.
  void sync() override { file()->sync(); }
  std::uint64_t size() override { return file()->size(); }
  bool removed() override { return file()->removed(); }

 private:
  std::shared_ptr<File> file() {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<File> file = pool_->take(this);
    file = file ? file : pool_->disk_->open(name_);
    if (!file) {
      fail(ErrorCode::failed, "the blob file {} was removed while it was in use", name_);
    }
    pool_->put(this, file);
    return file;
  }

  std::shared_ptr<FilePool> pool_;
  std::string name_;
  std::mutex mutex_;  ///< Keeps two threads from putting this member into the pool twice.
};

std::shared_ptr<File> FilePool::open(const std::string& name) {
  auto file = disk_->open(name);
  return file ? adopt(name, std::move(file)) : nullptr;
}

std::shared_ptr<File> FilePool::create(const std::string& name) {
  return adopt(name, disk_->create(name));
}

std::shared_ptr<File> FilePool::adopt(const std::string& name, std::shared_ptr<File> file) {
  auto member = std::make_shared<Member>(shared_from_this(), name);
  put(member.get(), std::move(file));
  return member;
}

std::shared_ptr<File> FilePool::take(const Member* member) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(open_, [&](const auto& each) { return each.first == member; });
  if (found == open_.end()) {
    return nullptr;
  }
  std::shared_ptr<File> file = std::move(found->second);
  open_.erase(found);
  return file;
}

void FilePool::put(const Member* member, std::shared_ptr<File> file) {
  const std::scoped_lock lock(mutex_);
  open_.emplace_front(member, std::move(file));
  if (open_.size() > capacity_) {
    open_.pop_back();
  }
}

}  // namespace driftless

#include "blobs/s3/block_reader.h"

#include <algorithm>

#include "base/limits.h"
#include "base/log.h"
#include "blobs/disk/buffer_file.h"

namespace driftless {

using limits::s3_block_bytes;

BlockReader::~BlockReader() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

std::size_t BlockReader::read(const std::string& name, std::uint64_t offset, std::span<char> out) {
  std::size_t done = 0;
  while (done < out.size()) {
    const Block block{name, (offset + done) / s3_block_bytes};
    const std::uint64_t start = (offset + done) % s3_block_bytes;
    const std::size_t wanted = std::min(out.size() - done, s3_block_bytes - start);
    const auto file = open(block);
    const std::size_t count = file->read(start, out.subspan(done, wanted));
    done += count;
    if (count < wanted) {
      break;
    }
    if (start == 0 && file->size() == s3_block_bytes) {
      read_ahead_of(block);
    }
  }
  return done;
}

std::shared_ptr<File> BlockReader::open(const Block& block) {
  {
    std::unique_lock lock(mutex_);
    std::erase(wanted_, block);
    changed_.wait(lock, [&] { return !coming_.contains(block); });
  }
  auto file = cache_->open_block(block.name, block.number);
  if (!file) {
    file = std::make_shared<BufferFile>();
    file->write(0, fetch(block));
  }
  return file;
}

Bytes BlockReader::fetch(const Block& block) {
  Bytes bytes = objects_->get(block.name, block.number * s3_block_bytes, s3_block_bytes);
  cache_->add_block(block.name, block.number, bytes);
  return bytes;
}

/// A block that follows a cached one is taken for part of a run.
void BlockReader::read_ahead_of(const Block& block) {
  if (block.number == 0 || !cache_->has_block(block.name, block.number - 1)) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  for (std::uint64_t ahead = 1; ahead <= limits::s3_blocks_ahead; ++ahead) {
    Block next{block.name, block.number + ahead};
    if (wanted_.size() < 4 * limits::s3_blocks_ahead && !coming_.contains(next) &&
        std::find(wanted_.begin(), wanted_.end(), next) == wanted_.end() &&
        !cache_->has_block(next.name, next.number)) {
      wanted_.push_back(std::move(next));
    }
  }
  while (threads_.size() < limits::s3_readers) {
    threads_.emplace_back([this] { run(); });
  }
  changed_.notify_all();
}

void BlockReader::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return closing_ || !wanted_.empty(); });
    if (closing_) {
      return;
    }
    const Block block = std::move(wanted_.front());
    wanted_.pop_front();
    coming_.insert(block);
    lock.unlock();
    bool more = false;
    try {
      more = fetch(block).size() == s3_block_bytes;
    } catch (const std::exception& error) {
      log::debug("cannot read ahead: {}", error.what());
    }
    lock.lock();
    if (!more) {
      std::erase_if(wanted_, [&](const Block& b) { return b.name == block.name && b > block; });
    }
    coming_.erase(block);
    changed_.notify_all();
  }
}

}  // namespace driftless

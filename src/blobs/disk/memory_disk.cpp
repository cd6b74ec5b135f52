#include "blobs/disk/memory_disk.h"

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>

#include "base/crypto.h"
#include "base/fail.h"
#include "base/interval_set.h"
#include "blobs/open.h"

namespace driftless {
namespace {

/// A power cut keeps or loses this much at a time.
constexpr std::uint64_t sector_bytes = 512;

struct Inode {
  Bytes bytes;
  Bytes durable;
  IntervalSet<std::uint64_t> unsynced;
  bool named = true;

  /// Copies to `durable` as much of the range as both have room for.
  void persist(std::uint64_t begin, std::uint64_t end) {
    end = std::min({end, bytes.size(), durable.size()});
    if (begin < end) {
      bytes.copy(&durable[begin], end - begin, begin);
    }
  }

  void sync() {
    durable.resize(bytes.size());
    for (const auto& range : unsynced) {
      persist(range.begin, range.end);
    }
    unsynced = {};
  }

  void tear(Random& random) {
    if (!unsynced.empty() && random.below(3) != 0) {
      const std::uint64_t least = std::min(bytes.size(), durable.size());
      const std::uint64_t most = std::max(bytes.size(), durable.size());
      durable.resize(random.below(2) == 0 ? bytes.size() : least + random.below(most - least + 1));
      const std::uint64_t one_lost_in = std::uint64_t{2} << random.below(10);
      for (const auto& range : unsynced) {
        for (std::uint64_t at = range.begin; at < range.end; at += sector_bytes) {
          if (random.below(one_lost_in) != 0) {
            persist(at, std::min(at + sector_bytes, range.end));
          }
        }
      }
    }
    bytes = durable;
    unsynced = {};
  }
};

using Names = std::map<std::string, std::shared_ptr<Inode>>;

/// A creation has no `from`, and a removal no `to`.
struct Renaming {
  std::string from;
  std::string to;
  std::shared_ptr<Inode> inode;

  void apply(Names& names) const {
    names.erase(from);
    if (!to.empty()) {
      names[to] = inode;
    }
  }
};

class SimulatedDisk final : public MemoryDisk, public std::enable_shared_from_this<SimulatedDisk> {
 public:
  std::shared_ptr<File> open(const std::string& name) override {
    const auto lock = begin_call("open");
    const auto found = names_.find(name);
    return found == names_.end() ? nullptr
                                 : std::make_shared<Handle>(shared_from_this(), found->second);
  }

  std::shared_ptr<File> open_lent(const std::string& path) override { return open(path); }

  std::shared_ptr<File> create(const std::string& name) override {
    const auto lock = begin_call("create");
    auto inode = std::make_shared<Inode>();
    change({.to = name, .inode = inode});
    return std::make_shared<Handle>(shared_from_this(), std::move(inode));
  }

  void rename(const std::string& from, const std::string& to) override {
    const auto lock = begin_call("rename");
    const auto found = names_.find(from);
    if (found == names_.end()) {
      refuse("rename", ENOENT);
    }
    change({.from = from, .to = to, .inode = found->second});
  }

  void remove(const std::string& name) override {
    const auto lock = begin_call("remove");
    if (names_.contains(name)) {
      change({.from = name});
    }
  }

  std::vector<std::string> list(const std::string& folder) override {
    const auto lock = begin_call("list");
    const std::string prefix = folder + '/';
    std::vector<std::string> found;
    for (auto at = names_.lower_bound(prefix); at != names_.end() && at->first.starts_with(prefix);
         ++at) {
      found.push_back(at->first.substr(prefix.size()));
    }
    return found;
  }

  /// As in a journalling file system, changes of names become durable in order.
  void sync_folder(const std::string& folder) override {
    const auto lock = begin_call("sync");
    const std::string prefix = folder + '/';
    const auto last = std::find_if(journal_.rbegin(), journal_.rend(), [&](const Renaming& step) {
      return step.from.starts_with(prefix) || step.to.starts_with(prefix);
    });
    commit(static_cast<std::size_t>(journal_.rend() - last));
  }

  std::optional<std::uint64_t> room() override {
    const std::scoped_lock lock(mutex_);
    return capacity_ ? std::optional(*capacity_ - std::min(*capacity_, used_)) : std::nullopt;
  }

  void set_capacity(std::optional<std::uint64_t> bytes) override {
    const std::scoped_lock lock(mutex_);
    capacity_ = bytes;
  }

  std::uint64_t used_bytes() const override {
    const std::scoped_lock lock(mutex_);
    return used_;
  }

  std::uint64_t calls() const override {
    const std::scoped_lock lock(mutex_);
    return calls_;
  }

  void fail_after(std::uint64_t calls, int error_number) override {
    const std::scoped_lock lock(mutex_);
    failing_call_ = calls_ + calls;
    error_number_ = error_number;
  }

  void halt_after(std::uint64_t calls) override {
    const std::scoped_lock lock(mutex_);
    halting_call_ = calls_ + calls;
  }

  void restart() override {
    const std::scoped_lock lock(mutex_);
    failing_call_ = halting_call_ = UINT64_MAX;
  }

  void power_cut(std::uint64_t seed) override {
    restart();
    const std::scoped_lock lock(mutex_);
    Random random(id_cast<Seed>(blake3(std::to_string(seed))));
    commit(random.below(journal_.size() + 1));
    journal_.clear();
    for (const auto& [name, inode] : names_) {
      inode->named = false;
    }
    names_ = durable_names_;
    used_ = 0;
    for (const auto& [name, inode] : names_) {
      inode->named = true;
      inode->tear(random);
      used_ += inode->bytes.size();
    }
  }

 private:
  class Handle final : public File {
   public:
    Handle(std::shared_ptr<SimulatedDisk> disk, std::shared_ptr<Inode> inode)
        : disk_(std::move(disk)), inode_(std::move(inode)) {}

    std::size_t read(std::uint64_t offset, std::span<char> out) override {
      const auto lock = disk_->begin_call("read");
      return offset < inode_->bytes.size() ? inode_->bytes.copy(out.data(), out.size(), offset) : 0;
    }

    void write(std::uint64_t offset, ByteView bytes) override {
      const auto lock = disk_->begin_call("write");
      disk_->resize(*inode_, std::max(inode_->bytes.size(), offset + bytes.size()));
      bytes.copy(&inode_->bytes[offset], bytes.size());
      inode_->unsynced.add({offset, offset + bytes.size()});
    }

    void truncate(std::uint64_t size) override {
      const auto lock = disk_->begin_call("truncate");
      disk_->resize(*inode_, size);
    }

    void sync() override {
      const auto lock = disk_->begin_call("sync");
      inode_->sync();
    }

    std::uint64_t size() override {
      const auto lock = disk_->begin_call("examine");
      return inode_->bytes.size();
    }

    bool removed() override {
      const auto lock = disk_->begin_call("examine");
      return !inode_->named;
    }

   private:
    std::shared_ptr<SimulatedDisk> disk_;
    std::shared_ptr<Inode> inode_;
  };

  [[noreturn]] static void refuse(const char* action, int error_number) {
    errno = error_number;
    fail_errno(action, "a file in memory");
  }

  std::unique_lock<std::mutex> begin_call(const char* action) {
    std::unique_lock lock(mutex_);
    const std::uint64_t call = calls_++;
    if (call >= halting_call_ || call == failing_call_) {
      refuse(action, call == failing_call_ ? error_number_ : EIO);
    }
    return lock;
  }

  void resize(Inode& inode, std::uint64_t size) {
    const std::uint64_t before = inode.bytes.size();
    if (inode.named) {
      if (size > before && capacity_ && used_ + size - before > *capacity_) {
        refuse("write", ENOSPC);
      }
      used_ = used_ + size - before;
    }
    inode.bytes.resize(size);
    inode.unsynced.add({std::min(before, size), std::max(before, size)});
  }

  void change(Renaming step) {
    if (const auto lost = names_.find(step.to.empty() ? step.from : step.to);
        lost != names_.end()) {
      lost->second->named = false;
      used_ -= lost->second->bytes.size();
    }
    step.apply(names_);
    journal_.push_back(std::move(step));
  }

  void commit(std::size_t steps) {
    const auto end = journal_.begin() + static_cast<std::ptrdiff_t>(steps);
    std::for_each(journal_.begin(), end, [&](const Renaming& step) { step.apply(durable_names_); });
    journal_.erase(journal_.begin(), end);
  }

  mutable std::mutex mutex_;
  Names names_;
  Names durable_names_;
  std::vector<Renaming> journal_;  ///< From `durable_names_` to `names_`.
  std::optional<std::uint64_t> capacity_;
  std::uint64_t used_ = 0;
  std::uint64_t calls_ = 0;
  std::uint64_t failing_call_ = UINT64_MAX;
  std::uint64_t halting_call_ = UINT64_MAX;
  int error_number_ = 0;
};

}  // namespace

std::shared_ptr<MemoryDisk> memory_disk() { return std::make_shared<SimulatedDisk>(); }

}  // namespace driftless

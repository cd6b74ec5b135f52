// Opening a node, and the calls that are about all of it.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/fail.h"
#include "blobs/open.h"
#include "blobs/s3/open.h"
#include "node/local_node.h"
#include "store/kv/rocks_salvage.h"
#include "store/verify/verify.h"

namespace driftless {
namespace {

/// The directory holds secret keys, so one that others can enter is closed to them.
void make_private_directory(const std::string& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) {
    errno = error.value();
    fail_errno("make", directory);
  }
  struct stat status{};
  if (::stat(directory.c_str(), &status) != 0) {
    fail_errno("open", directory);
  }
  // A sticky directory, such as /tmp, is meant for many. What is made inside is private anyway.
  const bool shared = (status.st_mode & S_ISVTX) != 0;
  if (!shared && (status.st_mode & (S_IRWXG | S_IRWXO)) != 0 && status.st_uid == ::geteuid() &&
      ::chmod(directory.c_str(), S_IRWXU) != 0) {
    fail_errno("make private", directory);
  }
}

void verify_blobs(Driver& driver, const SpaceId& id, bool repair, ProgressTracker& tracker,
                  std::vector<std::string>& problems) {
  for (std::optional<Hash> after;;) {
    const auto blobs = held_blobs(StoreLock(driver).space(id), after, limits::rows_per_lock);
    if (blobs.empty()) {
      return;
    }
    for (const StoredBlob& blob : blobs) {
      if (!is_intact(driver.blobs(), blob)) {
        StoreLock lock(driver);
        Space& space = lock.space(id);
        if (blob.location.kind == Location::Kind::lent &&
            space.content().find(blob.hash).kept() == 0) {
          continue;  // Its file has been edited or deleted since, as its owner is free to do.
        }
        problems.push_back(fmt::format("{}: the bytes of blob {} have changed or are gone",
                                       in_quotes(space.config().name), blob.hash.digest.hex()));
        if (repair) {
          space.drop({&blob, 1});
          lock.poll();
        }
      }
      tracker.advance(1, blob.location.size);
    }
    after = blobs.back().hash;
  }
}

void repair_database(const std::string& path, const NodeOptions& options) {
  std::vector<std::string> losses;
  const auto problems = salvage_rocks(path + "/store", [&](Kv& kv) {
    losses = mend_salvaged_rows(kv, *open_blobs_in(path + "/blobs", options.s3));
  });
  std::ranges::for_each(problems, options.repair);
  std::ranges::for_each(losses, options.repair);
}

}  // namespace

std::unique_ptr<Node> Node::open(const std::string& directory, const NodeOptions& options) {
  if (directory.empty()) {
    fail(ErrorCode::invalid, "a node needs a directory");
  }
  const std::string path = std::filesystem::absolute(directory);
  make_private_directory(path);
  if (options.repair) {
    repair_database(path, options);
  }
  // The database has the lock, so it comes before anything that could disturb another process.
  auto kv = open_rocks(path + "/store");
  auto blobs = open_blobs_in(path + "/blobs", options.s3);
  return std::make_unique<LocalNode>(path, std::move(kv), std::move(blobs), options);
}

std::unique_ptr<Node> Node::in_memory(const NodeOptions& options) {
  if (options.s3) {
    fail(ErrorCode::invalid, "a node in memory cannot keep its content in S3");
  }
  return std::make_unique<LocalNode>("", std::make_unique<MemoryKv>(), open_blobs(memory_disk()),
                                     options);
}

NodeInfo LocalNode::info() {
  NodeInfo info = driver_.info();
  info.directory = directory_;
  return info;
}

void LocalNode::configure(const Settings& settings) { driver_.configure(settings); }

std::vector<std::string> LocalNode::verify(std::optional<SpaceId> space, bool repair,
                                           const Patience& patience) {
  Kv& kv = StoreLock(driver_).store().database().kv();
  kv.verify();
  std::vector<SpaceId> ids;
  if (space) {
    ids.push_back(*space);
  } else {
    std::ranges::transform(spaces(), std::back_inserter(ids), &SpaceInfo::id);
  }
  ProgressTracker tracker(patience);
  std::vector<std::string> problems;
  for (const SpaceId& id : ids) {
    verify_blobs(driver_, id, repair, tracker, problems);
    driver_.finish_work(id);
    // Counts can be compared only while nothing changes, so this is the one long hold of the lock.
    StoreLock lock(driver_);
    std::ranges::move(verify_rows(lock.space(id), repair), std::back_inserter(problems));
    lock.poll();
  }
  StoreLock lock(driver_);
  std::ranges::move(verify_files(lock.store(), repair), std::back_inserter(problems));
  lock.commit();
  return problems;
}

std::uint64_t LocalNode::gc() { return driver_.collect(Collector::Reason::asked); }

void LocalNode::write_notes(const std::vector<Note>& notes) {
  {
    StoreLock lock(driver_);
    Table& table = lock.store().tables().notes;
    for (const Note& note : notes) {
      note.value ? table.put(note.name, *note.value) : table.erase(note.name);
    }
    lock.store().database().commit();
  }
  driver_.sync();
}

std::vector<Note> LocalNode::read_notes(const std::string& prefix, const std::string& after,
                                        std::uint64_t limit) {
  Interval<Bytes> range = starting_with(prefix);
  if (!after.empty()) {
    range.begin = std::max(range.begin, just_after(after));
  }
  std::vector<Note> notes;
  if (limit > 0) {
    for (auto& [name, value] : StoreLock(driver_).store().tables().notes.first(limit, range)) {
      notes.push_back({std::move(name), std::move(value)});
    }
  }
  return notes;
}

}  // namespace driftless

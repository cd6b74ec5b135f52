#include "store/kv/rocks_logs.h"

#include "base/log.h"

namespace driftless {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class RocksLogs::Log final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  Log(std::unique_ptr<FSWritableFile> file, RocksLogs& logs)
      : FSWritableFileOwnerWrapper(std::move(file)), logs_(logs) {}
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() override { forget(); }

  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  IODebugContext* debug) override {
    return logs_.broken_ ? IOStatus::OK() : hide(target()->Append(data, options, debug));
  }
  IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*checksum*/,
                  IODebugContext* debug) override {
    return Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    return hide(target()->Sync(options, debug));
  }
  IOStatus Close(const IOOptions& options, IODebugContext* debug) override {
    forget();
    return target()->Close(options, debug);
  }

 private:
  IOStatus hide(const IOStatus& status) {
    if (!status.ok() && !logs_.broken_.exchange(true)) {
      log::warn("the database's log has failed, and will be replaced: {}", status.ToString());
    }
    return IOStatus::OK();
  }

  void forget() {
    const std::scoped_lock lock(logs_.mutex_);
    logs_.open_.erase(this);
  }

  RocksLogs& logs_;
};

IOStatus RocksLogs::NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    IODebugContext* debug) {
  IOStatus status = target()->NewWritableFile(path, options, file, debug);
  if (status.ok() && path.ends_with(".log")) {
    auto next = std::make_unique<Log>(std::move(*file), *this);
    const std::scoped_lock lock(mutex_);
    for (Log* earlier : open_) {
      earlier->Sync({}, debug).PermitUncheckedError();
    }
    open_.insert(next.get());
    *file = std::move(next);
  }
  return status;
}

}  // namespace driftless

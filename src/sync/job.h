// Work that the engine asks for and does not do itself: disk, S3 and whatever costs O(bytes).
#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "driftless/ids.h"

namespace driftless {

/// One piece of work. The driver gets it in `Output::jobs`, calls `run` once on any thread and
/// under no lock, and hands it back in a `JobDone`. Jobs run and end in any order.
///
/// The work may use what it owns, the `BlobStore` and `Kv::sync`, all of which outlive it. It may
/// never use the store, a space or a part of the engine, which can go while it runs.
class Job {
 public:
  explicit Job(const std::optional<SpaceId>& space) : space_(space) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Returns the space that asked, or nothing for the node's own work.
  [[nodiscard]] const std::optional<SpaceId>& space() const { return space_; }
  /// Does the work unless it has been abandoned, and destroys all that the work owned.
  virtual void run() noexcept = 0;

  std::atomic<bool> abandoned = false;
  bool done = false;  ///< Only the engine uses this. It is set when the `JobDone` comes.

 private:
  std::optional<SpaceId> space_;
};

using JobPtr = std::shared_ptr<Job>;

struct JobDone {
  JobPtr job;
};

/// A job's result, as the part of the engine that asked for it sees it. The part's space is polled
/// when it becomes ready. Destroying it abandons the job, which may then run or not.
template <class Result>
class Future {
 public:
  Future() = default;
  /// `Outbox::start_job` is the way to make one.
  template <class Work>
  Future(const std::optional<SpaceId>& space, Work work)
      : job_(std::make_shared<Bound<Work>>(space, std::move(work))) {}
  Future(Future&&) noexcept = default;
  Future& operator=(Future&& other) noexcept {
    abandon();
    job_ = std::move(other.job_);
    return *this;
  }
  ~Future() { abandon(); }

  /// Whether a job has been started, and its result has not been taken.
  [[nodiscard]] bool valid() const { return job_ != nullptr; }
  [[nodiscard]] bool ready() const { return valid() && job_->done; }
  [[nodiscard]] JobPtr job() const { return job_; }

  /// Returns what the work returned, or throws what it threw. The future must be ready.
  Result take() {
    const auto job = std::move(job_);
    if (job->error) {
      std::rethrow_exception(std::exchange(job->error, nullptr));
    }
    if constexpr (!std::is_void_v<Result>) {
      return std::move(job->value.value());
    }
  }

 private:
  struct Outcome : Job {
    using Job::Job;

    std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> value;
    std::exception_ptr error;
  };

  template <class Work>
  class Bound final : public Outcome {
   public:
    Bound(const std::optional<SpaceId>& space, Work work)
        : Outcome(space), work_(std::move(work)) {}

    void run() noexcept override {
      try {
        if (!this->abandoned) {
          call(work_.value());
        }
      } catch (...) {
        this->error = std::current_exception();
      }
      work_.reset();
    }

   private:
    void call(Work& work) {
      if constexpr (std::is_void_v<Result>) {
        work();
      } else {
        this->value.emplace(work());
      }
    }

    std::optional<Work> work_;
  };

  void abandon() {
    if (job_) {
      job_->abandoned = true;
    }
  }

  std::shared_ptr<Outcome> job_;
};

}  // namespace driftless

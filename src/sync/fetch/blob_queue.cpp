#include "sync/fetch/blob_queue.h"

#include <algorithm>

#include "base/limits.h"
#include "driftless/error.h"

namespace driftless {
namespace {

/// A job's blobs are held in one transaction, which takes a few milliseconds for this many.
constexpr std::size_t blobs_per_job = 1024;
constexpr std::uint64_t blob_bytes_per_job = 4 * mib;
/// One job writes while another waits for its flush. What arrives meanwhile shares the next job.
constexpr std::size_t packing_jobs = 2;

bool is_in_memory(const BlobQueue::Arrival& arrival) {
  return !arrival.partial || arrival.size <= limits::packed_blob_bytes;
}

void store_arrival(BlobStore& blobs, BlobQueue::Arrival& arrival) {
  const Bytes bytes = std::move(arrival.bytes);
  const auto partial = std::move(arrival.partial);
  try {
    if (partial) {
      arrival.stored = partial->finish();
    } else if (arrival.walked || Hash::of(arrival.hash.kind, bytes) == arrival.hash) {
      arrival.stored = blobs.put(arrival.hash, bytes);
    } else {
      arrival.wrong = true;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid && error.code() != ErrorCode::incomplete) {
      arrival.error = std::current_exception();
    }
  }
}

void flush_arrivals(BlobStore& blobs, std::vector<BlobQueue::Arrival>& arrivals) {
  std::exception_ptr error;
  try {
    blobs.flush();
  } catch (const Error&) {
    error = std::current_exception();
  }
  for (BlobQueue::Arrival& arrival : arrivals) {
    if (arrival.stored && error) {
      arrival.stored.reset();
      arrival.error = error;
    } else if (arrival.stored) {
      arrival.stored->durable = true;
    }
  }
}

}  // namespace

void BlobQueue::add(Arrival arrival) {
  if (!hashes_.insert(arrival.hash).second) {
    return;
  }
  if (!is_in_memory(arrival)) {
    arrival.size = 0;
    start({std::move(arrival)}, sealing_);
    return;
  }
  if (arrival.unasked != 0) {
    unasked_.insert(arrival.unasked);
  }
  walked_ += arrival.walked ? 1 : 0;
  bytes_ += arrival.size;
  waiting_.push_back(std::move(arrival));
}

void BlobQueue::start() {
  while (!waiting_.empty() && packing_.size() < packing_jobs) {
    std::vector<Arrival> arrivals;
    for (std::uint64_t bytes = 0;
         !waiting_.empty() && arrivals.size() < blobs_per_job && bytes < blob_bytes_per_job;
         waiting_.pop_front()) {
      bytes += arrivals.emplace_back(std::move(waiting_.front())).size;
    }
    start(std::move(arrivals), packing_);
  }
}

void BlobQueue::start(std::vector<Arrival> arrivals, Jobs& jobs) {
  jobs.push_back(outbox_.start_job([&blobs = blobs_, all = std::move(arrivals)]() mutable {
    for (Arrival& arrival : all) {
      store_arrival(blobs, arrival);
    }
    flush_arrivals(blobs, all);
    return std::move(all);
  }));
}

std::vector<BlobQueue::Arrival> BlobQueue::take() {
  std::vector<Arrival> arrivals = take(packing_);
  return arrivals.empty() ? take(sealing_) : std::move(arrivals);
}

std::vector<BlobQueue::Arrival> BlobQueue::take(Jobs& jobs) {
  const auto ended = std::ranges::find_if(jobs, [](const auto& job) { return job.ready(); });
  if (ended == jobs.end()) {
    return {};
  }
  std::vector<Arrival> arrivals = ended->take();
  jobs.erase(ended);
  for (const Arrival& arrival : arrivals) {
    hashes_.erase(arrival.hash);
    unasked_.erase(arrival.unasked);
    walked_ -= arrival.walked ? 1 : 0;
    bytes_ -= arrival.size;
  }
  return arrivals;
}

}  // namespace driftless

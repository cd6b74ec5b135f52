#include "node/driver/worker_pool.h"

#include <gtest/gtest.h>

#include <latch>
#include <semaphore>
#include <stdexcept>

namespace driftless {
namespace {

struct Workers : testing::Test {
  template <class Work>
  auto start(const std::optional<SpaceId>& space, Work work) {
    Future<std::invoke_result_t<Work&>> future(space, std::move(work));
    pool.start({future.job()});
    return future;
  }

  template <class Result>
  Result await(Future<Result>& future) {
    while (!future.ready()) {
      finished.acquire();
      for (const JobPtr& job : pool.take_finished()) {
        job->done = true;
      }
    }
    return future.take();
  }

  std::counting_semaphore<> finished{0};
  std::latch gate{1};
  WorkerPool pool{[this] { finished.release(); }};
};

TEST_F(Workers, JobsThatHangInOneSpaceLeaveThreadsForOthers) {
  std::vector<Future<void>> hanging;
  hanging.reserve(200);
  for (int i = 0; i < 200; ++i) {
    hanging.push_back(start(SpaceId(), [this] { gate.wait(); }));
  }

  auto other = start(std::nullopt, [] { return 7; });

  EXPECT_EQ(await(other), 7);
  gate.count_down();
  for (Future<void>& future : hanging) {
    await(future);
  }
}

TEST_F(Workers, WhatAJobThrowsIsThrownToItsOwner) {
  auto failing = start(SpaceId(), [] { throw std::length_error("too long"); });

  EXPECT_THROW(await(failing), std::length_error);
}

TEST_F(Workers, StoppingWaitsForAJobThatHasBeenAbandoned) {
  const auto owned = std::make_shared<int>(0);
  auto running = start(SpaceId(), [this, owned] {
    gate.count_down();
    *owned = 1;
  });
  gate.wait();

  running = {};
  pool.stop();

  EXPECT_EQ(*owned, 1);
  EXPECT_EQ(owned.use_count(), 1);
}

}  // namespace
}  // namespace driftless

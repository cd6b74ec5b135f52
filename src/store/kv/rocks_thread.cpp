#include "store/kv/rocks_thread.h"

#include <rocksdb/perf_level.h>

#include <cstdint>
#include <utility>

#include "base/crypto.h"

namespace rocksdb {

/// RocksDB exports this generator of its `util/random.h`, but does not install that header. Its
/// whole state is a number above zero and below 2^31 - 1.
class Random {
 public:
  static Random* GetTLSInstance();  // NOLINT(readability-identifier-naming)

  std::uint32_t state;
};

}  // namespace rocksdb

namespace driftless {
namespace {

/// RocksDB draws the heights of a memtable's skip list from a generator that it seeds with the
/// thread's id. A new thread usually gets the id of the last one that ended. So if each write has
/// a thread of its own, all draw the same few heights, and searching the list takes linear time.
void reseed_skip_list_heights() {
  constexpr std::uint64_t states = (std::uint64_t{1} << 31U) - 2;
  rocksdb::Random::GetTLSInstance()->state =
      static_cast<std::uint32_t>(1 + Random::from_system().below(states));
}

}  // namespace

void prepare_rocks_thread() {
  thread_local bool prepared = false;
  if (!std::exchange(prepared, true)) {
    // RocksDB counts its work unless told not to, and nothing here reads the counts.
    rocksdb::SetPerfLevel(rocksdb::kDisable);
    reseed_skip_list_heights();
  }
}

}  // namespace driftless

#pragma once

namespace driftless {

/// Sets up the state that RocksDB keeps for the calling thread. Only a thread's first call does
/// any work.
void prepare_rocks_thread();

}  // namespace driftless

#include "base/fail.h"
#include "store/kv/kv.h"

namespace driftless {

void ReadOnlyKv::write(const Batch& /*batch*/) { invariant(false, "a snapshot is only read"); }

void ReadOnlyKv::erase_range(ByteView /*begin*/, ByteView /*end*/) { write({}); }

std::unique_ptr<Kv> ReadOnlyKv::snapshot() {
  invariant(false, "a snapshot is taken of the live database");
  return nullptr;
}

}  // namespace driftless

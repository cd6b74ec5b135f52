#pragma once

#include <mutex>
#include <set>

#include "base/crypto.h"

namespace driftless {

/// Verifies signatures and remembers the newest good ones, so that a job can check a frame's seals
/// before the engine admits them. Any thread may call it.
class SignatureCache {
 public:
  bool verify(const PublicKey& key, ByteView message, const Signature& signature);

 private:
  std::mutex mutex_;
  std::set<Digest> newer_;
  std::set<Digest> older_;  ///< It is replaced by the newer set when that is full.
};

}  // namespace driftless

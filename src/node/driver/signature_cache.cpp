#include "node/driver/signature_cache.h"

#include <utility>

namespace driftless {
namespace {

/// This many signatures fill about ten frames, which is more than are checked ahead.
constexpr std::size_t remembered_signatures = 8192;

}  // namespace

bool SignatureCache::verify(const PublicKey& key, ByteView message, const Signature& signature) {
  const Digest claim = blake3({key.bytes(), signature.bytes(), message});
  if (const std::scoped_lock lock(mutex_); newer_.contains(claim) || older_.contains(claim)) {
    return true;
  }
  if (!verify_signature(key, message, signature)) {
    return false;
  }
  const std::scoped_lock lock(mutex_);
  if (newer_.size() == remembered_signatures) {
    older_ = std::exchange(newer_, {});
  }
  newer_.insert(claim);
  return true;
}

}  // namespace driftless

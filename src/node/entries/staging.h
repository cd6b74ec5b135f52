#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "node/driver/driver.h"

namespace driftless {

/// Content on its way into a space. It is stored outside the store lock, within the quota and the
/// disk's reserve, and what no `commit` takes is given back.
class Staging {
 public:
  using Take = std::function<void(Space&, std::span<const StoredBlob>)>;

  Staging(Driver& driver, const SpaceId& space) : driver_(driver), space_(space) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { abandon(0); }

  /// The caller has checked `bytes` against `hash`.
  void add(const Hash& hash, ByteView bytes);
  /// Plain content. Giving its size, if known, spares copying what will not fit.
  const StoredBlob& add_stream(const Source& source, std::uint64_t expected_size = 0);
  const StoredBlob& add_lent(const std::string& path, const Source& source);
  /// Stores a pinned blob's bytes anew.
  void add_copy(const StoredBlob& blob);
  /// Does so for a lent blob that a key or a block already keeps, before another comes to name it.
  void copy_if_lent(const Hash& hash);
  /// Counts on a blob that the space held a moment ago, and copies it if it goes meanwhile.
  void reuse(StoredBlob blob) { reused_.push_back(std::move(blob)); }
  /// Gives back the blob that was added last.
  void undo() { abandon(blobs_.size() - 1); }

  /// Whether there is enough for one transaction of an import.
  [[nodiscard]] bool is_full() const;

  /// Makes the bytes durable, and under one store lock calls `take`, whose last act is to admit or
  /// hold them, and then `look`. The rows are left for the caller to sync. More may be added
  /// afterwards.
  void commit(const Take& take, const std::function<void(Space&)>& look = {});
  /// Commits the blobs on their own.
  void hold();

 private:
  void require_room(std::uint64_t bytes);
  const StoredBlob& keep(StoredBlob blob);
  void abandon(std::size_t from) noexcept;

  Driver& driver_;
  SpaceId space_;
  std::vector<StoredBlob> blobs_;
  std::vector<StoredBlob> reused_;
  std::uint64_t bytes_ = 0;
  std::optional<std::uint64_t> room_;  ///< As it was before any of `blobs_`.
};

}  // namespace driftless

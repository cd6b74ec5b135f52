#pragma once

#include <memory>
#include <optional>

#include "blobs/delta/delta.h"
#include "store/content/tail.h"
#include "sync/fetch/download.h"

namespace driftless {

/// Decides what a download asks about before it asks for bytes, so that it fetches little that its
/// basis has. Jobs give the answers to a `Delta`.
class DeltaPlan {
 public:
  /// Unless it is `thorough`, a plan asks only for outlines, and so holds no group back for long.
  DeltaPlan(Space& space, Outbox& outbox, const Download& download, const StoredBlob& basis,
            bool thorough);

  /// Returns the groups for which an outline, or else hints, are needed.
  [[nodiscard]] Groups to_ask() const { return is_indexing() ? Groups() : unanswered_; }
  [[nodiscard]] bool asks_for_hints() const { return phase_ == Phase::hints; }
  [[nodiscard]] bool is_indexing() const { return phase_ == Phase::index; }
  /// Returns the groups whose bytes should not be requested yet. A reader of a range is waiting for
  /// the `urgent` ones, so those wait for nothing but their outline.
  [[nodiscard]] Groups held_back(const Groups& urgent) const;
  /// Goes on without hints.
  void skip_hints();

  /// Returns the work for an answer to such a request, and nothing for any other message.
  [[nodiscard]] std::optional<Download::Write> write_of(wire::Slice answer) const;
  /// Notes that the answers for these groups have been used, or that their bytes have come.
  void applied(const Groups& finished) { unanswered_ = std::move(unanswered_) - finished; }
  /// Returns whether there may be more to request now.
  bool poll(const Download& download, Instant now);

 private:
  enum class Phase : std::uint8_t {
    probe,     ///< One outline tells whether a folder's file has only grown.
    tail,      ///< It has, so only its end is fetched.
    handover,  ///< The folder has that end, and is expected to make the blob.
    outlines,
    index,
    hints,
    done,
  };

  [[nodiscard]] std::optional<std::string> key_in_folder() const;
  void enter(Phase phase, Groups to_ask = {});
  void start_outlines(const Download& download);
  void poll_tail(const Download& download, Instant now);
  void end_outlines(const Download& download);
  void poll_index();

  Space& space_;
  Outbox& outbox_;
  Hash hash_;
  std::shared_ptr<Delta> delta_;
  GroupRange prefix_;   ///< The groups that are whole in the basis.
  GroupRange covered_;  ///< The groups that are looked for in the basis.
  bool uses_hints_;

  Phase phase_ = Phase::done;
  Groups unanswered_;
  Future<std::shared_ptr<const Tail>> reading_tail_;
  std::weak_ptr<const Tail> tail_;
  Instant handover_ends_;
  Future<bool> indexing_;
};

}  // namespace driftless

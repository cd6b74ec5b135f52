#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>

#include "sync/entries/version_list.h"
#include "sync/session/peer.h"

namespace driftless {

/// One side of a range-based set reconciliation.
///
/// It works on the live index, not a snapshot. Whatever changes meanwhile is in the feed, which
/// is already being followed, so one descent is enough and always ends. Ranges are independent:
/// their answers stream out as the link has room, with a window for each level of the descent.
class Reconciler {
 public:
  explicit Reconciler(Peer& peer) : peer_(peer) {}

  /// Starts from the dialler's side, on the ranges in which the fingerprints differ.
  void start(const Ranges& ranges, std::uint64_t peer_entries);
  void receive(const wire::Reconcile& message);
  void poll();

  /// Whether both sides have everything that the other had. Each side can tell by itself.
  [[nodiscard]] bool finished() const;
  /// Whether this side has something to send.
  [[nodiscard]] bool busy() const;

 private:
  struct Item {
    enum class Kind : std::uint8_t {
      fingerprint = 0,  ///< Of the sender's entries in the range.
      ids = 1,          ///< The sender has just these: send it the rest, and ask for those unknown.
      need = 2,         ///< Send these.
      versions = 3,     ///< As `ids`, but hold back an entry that one of these seems to replace.
      replace = 8,      ///< Send these successors. If one is unknown, list the range's `ids`.
    };
    Kind kind = Kind::fingerprint;
    Range range;
    std::set<std::uint64_t> values;
    VersionList versions;
    std::set<std::uint64_t> successors;  ///< Of the entries that were held back.
    bool ends_frame = false;
    std::set<std::uint64_t> passed;  ///< Ids dealt with in the row at `range.begin`.
    Position first;                  ///< `range.begin` as it came.
  };
  /// The items that go out at one level, and the peer's items that they answer.
  struct Level {
    std::deque<Item> to_answer;
    std::deque<Item> to_send;
    std::uint32_t frames_to_answer = 0;
    std::uint32_t unanswered_frames = 0;
  };

  [[nodiscard]] Ranges within(const Range& range) const;
  [[nodiscard]] std::uint64_t fingerprint(const Summary& summary) const;
  [[nodiscard]] std::uint64_t short_id(const EntryId& id) const;
  [[nodiscard]] std::uint16_t slot_tag(const Entry& entry) const;
  /// Names the entry with this short id, provided that it has the same slot as `entry`.
  [[nodiscard]] std::uint64_t successor(std::uint64_t id, const Entry& entry) const;

  void send_frame(std::uint32_t number, Level& level);
  /// Returns false if the parcel filled up first.
  bool answer(Item& item, Level& level, ParcelBuilder& parcel, std::size_t budget);
  bool send_entries(Item& item, ParcelBuilder& parcel, std::size_t budget);
  /// Whether the answer to `item` has this entry. It strikes what it deals with from the item.
  bool calls_for(Item& item, std::uint64_t id, const Slot* slot) const;
  void describe(const Range& range, std::uint64_t entries, std::size_t ways, Level& level);
  [[nodiscard]] Item list_ids(const Range& range) const;
  [[nodiscard]] Item list_versions(const Range& range) const;

  static void encode(const Item& item, Position& previous, Encoder& out);
  static Item decode(Position& previous, Decoder& in);

  Peer& peer_;
  /// The deepest level comes first, because its frames free the windows of the others.
  std::map<std::uint32_t, Level, std::greater<>> levels_;
  bool started_ = false;
  bool peer_has_more_ = false;
  bool peer_takes_versions_ = false;
  std::uint64_t items_sent_ = 0;
  std::uint64_t items_received_ = 0;
};

}  // namespace driftless

#pragma once

#include <list>
#include <map>
#include <set>
#include <tuple>

#include "sync/fetch/short_link.h"
#include "sync/fetch/want_sender.h"

namespace driftless {

/// One session as the fetcher sees it: what the peer offers, and what it has been asked to send.
class RemoteProvider {
 public:
  /// Demands come first, then small blobs before large ones, then older wants before newer ones.
  using Priority = std::tuple<unsigned, WantNumber, Hash>;

  /// What a range is requested for. Hints count as an outline wherever requests are looked up.
  enum class Form : std::uint8_t { bytes, outline, hints };

  /// `before` is what the last session with this peer left, if it was cut early.
  RemoteProvider(Peer& with, WantNumber refused, std::optional<ShortLink> before);

  /// Whether the last sessions were cut early and this one has carried little so far. If so, little
  /// is asked for at a time, so that some of it arrives whole before the next cut.
  [[nodiscard]] bool in_slow_start() const;
  /// Returns what the next session needs to know, if this one ends now.
  std::optional<ShortLink> hand_over();

  /// Whether the peer may read all that this node may. If not, it could use false hints to test its
  /// guesses about a basis, which may have come from another key.
  [[nodiscard]] bool may_give_hints() const;

  /// Whether a blob that usually travels whole is better requested by `request_in_slices`.
  [[nodiscard]] bool prefers_slices(const Hash& hash, std::uint64_t size) const;
  /// Requests what earlier sessions have not brought of it. It counts as requested whole.
  void request_in_slices(const Hash& hash, std::uint64_t size);
  [[nodiscard]] bool is_sending_in_slices(const Hash& hash) const;
  /// Takes a slice of that blob, and returns the blob, unverified, after its last.
  std::optional<Bytes> add_slice(const wire::Slice& slice, Instant now);
  /// Notes that the peer cannot send that blob in slices. An older release never can.
  void slices_refused();

  void request_whole(const Hash& hash, std::uint64_t size);
  void request_range(const Hash& hash, std::uint64_t size, GroupRange groups, Form form);
  /// Each of these ends a request, and ignores whatever was not requested.
  void end_whole(const Hash& hash);
  void end_range(const Hash& hash, GroupRange groups, bool outline);
  void end_all(const Hash& hash);
  /// Forgets a blob that is no longer wanted.
  void forget(const Hash& hash);

  [[nodiscard]] bool is_sending(const Hash& hash) const;
  /// Returns the groups whose bytes, or outline, are on their way.
  [[nodiscard]] const Groups& requested(const Hash& hash, bool outline) const;
  [[nodiscard]] bool has_requests() const;
  [[nodiscard]] std::uint64_t whole_bytes() const { return whole_bytes_; }

  /// Returns the bytes that may be outstanding: about a second's worth, and at most `ceiling`.
  [[nodiscard]] std::uint64_t window(std::uint64_t ceiling) const;
  [[nodiscard]] bool can_request_whole(std::uint64_t window, std::uint64_t bytes) const;
  [[nodiscard]] bool can_request_range(std::uint64_t window, std::uint64_t bytes) const;

  /// Notes that the peer has sent something that was requested.
  void delivered(std::uint64_t bytes, Instant now);
  /// Returns true once, at the moment when the peer becomes `silent`.
  bool check_progress(Instant now);
  /// Whether the peer has sent nothing that it owes for seconds. Others may then be asked too.
  [[nodiscard]] bool silent() const { return silent_; }
  /// Whether the peer has been silent for so long that the connection should be closed.
  [[nodiscard]] bool timed_out(Instant now) const;

  Peer& peer;
  WantSender want_sender;
  Offers offers;
  // These offers may be ready to request. One that is not is dropped, and queued again later.
  std::list<Hash> ready_whole;
  std::list<Hash> ready_blocks;
  std::set<Priority> ready_large;
  bool walking = false;
  std::optional<Bytes> frontier;  ///< Where its walk ended, until the blocks have been held.
  Bytes unfinished_blob;

 private:
  /// Returns the bytes that are outstanding, with an estimate of each blob's overhead.
  [[nodiscard]] std::uint64_t owed_bytes() const;

  unsigned cuts_;
  std::optional<BlobStart> start_;
  bool slicing_ = false;  ///< The rest of `start_` has been requested.
  bool gives_slices_ = true;

  std::map<Hash, std::uint64_t> wholes_;
  std::uint64_t whole_bytes_ = 0;
  std::map<std::pair<Hash, bool>, Groups> ranges_;
  std::uint64_t range_bytes_ = 0;

  Instant owing_since_ = never;
  bool silent_ = false;
  Instant second_began_;
  std::uint64_t this_second_ = 0;
  std::uint64_t last_second_ = 0;
};

}  // namespace driftless

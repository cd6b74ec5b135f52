#include "node/local_space.h"

#include <algorithm>
#include <climits>

#include "base/fail.h"
#include "node/describe.h"
#include "node/entries/change_batch.h"
#include "node/local_node.h"

namespace driftless {
namespace {

using Holding = LocalSpace::Holding;
using Offer = LocalSpace::Offer;

Hash hash_of(const Offer& offer) { return Cid::plain(offer.hash).hash; }

/// Returns the offered files that the node can open by their paths.
std::vector<LentFile> lendable_files(const Offer& offer) {
  std::vector<LentFile> files;
  for (const auto& [path, stat] : offer.files) {
    if (path.size() < PATH_MAX) {
      files.push_back({path, stat});
    }
  }
  return files;
}

bool has_own_head(const Space& space, ByteView position, const Hash& hash) {
  const KeyRow row = space.index().row(position);
  return std::ranges::any_of(row.heads(), [&](const Slot& head) {
    return head.entry.cid && head.entry.cid->hash == hash &&
           space.access_list().node_of(head.entry.writer) == space.store().node_id();
  });
}

/// Whether the offered files may take the place of the node's own copy.
bool may_lend(const Space& space, const Offer& offer, bool keep_own) {
  bool may = !lendable_files(offer).empty();
  space.content().referrers(hash_of(offer), [&](const Referrer& referrer) {
    may = may && !referrer.block && offer.keys.contains(key_at(referrer.position)) &&
          !(keep_own && has_own_head(space, referrer.position, hash_of(offer)));
    return may;
  });
  return may;
}

/// Brings the files of a held blob up to date. Returns whether the blob is still held.
bool update_files(Space& space, const Offer& offer, const Location& location, bool keep_own) {
  const Hash hash = hash_of(offer);
  const bool is_lent = location.kind == Location::Kind::lent;
  if (location.kind == Location::Kind::packed || (!is_lent && !may_lend(space, offer, keep_own))) {
    return true;
  }
  const LentFiles& lent = space.content().lent_files();
  std::vector<LentFile> files = lendable_files(offer);
  for (LentFile& file : lent.unchanged(hash, location)) {
    if (std::ranges::find(files, file.path, &LentFile::path) == files.end() &&
        std::ranges::find(offer.withdrawn, file.path) == offer.withdrawn.end()) {
      files.push_back(std::move(file));
    }
  }
  files.resize(std::min(files.size(), limits::lent_paths));
  if (files.empty() || files != lent.recorded(hash)) {
    space.set_lent_files(hash, files);
  }
  return !files.empty();
}

/// Stages the offer's first file if it can be read and has that content.
void take_in(Staging& staging, const Offer& offer, bool lend) {
  try {
    const auto& [path, stat] = offer.files.front();
    const StoredBlob& blob = lend && path.size() < PATH_MAX
                                 ? staging.add_lent(path, offer.open())
                                 : staging.add_stream(offer.open(), stat.size);
    if (blob.hash != hash_of(offer)) {
      staging.undo();
    }
  } catch (const Error& error) {
    // A file that has gone or cannot be read is simply not taken.
    if (error.code() == ErrorCode::no_space) {
      throw;
    }
  }
}

std::size_t count_voided_grants(const AccessList& access_list) {
  return static_cast<std::size_t>(std::ranges::count_if(
      access_list.grants(),
      [&](const auto& item) { return access_list.voided_by(item.first).has_value(); }));
}

bool is_owner_node(const AccessList& access_list, const NodeId& node) {
  return std::ranges::any_of(access_list.grants_of(node),
                             [&](const GrantId& id) { return !access_list.grant(id)->parent; });
}

Driver& driver_of(Node& node) {
  auto* local = dynamic_cast<LocalNode*>(&node);
  invariant(local != nullptr, "a folder's node is in this process");
  return local->driver();
}

}  // namespace

/// Waits until this node has all the entries that its neighbours had at some moment.
struct LocalSpace::Comparison {
  Comparison(Driver& driver, const SpaceId& space, std::size_t voided)
      : task(driver, space, {.entries_only = true}), voided_grants(voided) {}

  RunningTask<WaitTask> task;
  std::size_t voided_grants;  ///< The task covers only these, and no later revocations.
};

LocalSpace::LocalSpace(Node& node, const SpaceId& space, std::function<void()> wake)
    : driver_(driver_of(node)), space_(space), wake_(std::move(wake)) {
  StoreLock(driver_).space(space_).on_changed_file = [this](const Hash& hash) {
    {
      const std::scoped_lock lock(mutex_);
      changed_files_.insert(hash.digest);
    }
    wake_();
  };
}

LocalSpace::~LocalSpace() {
  if (Space* space = StoreLock(driver_).store().find(space_)) {
    space->on_changed_file = nullptr;
  }
}

LocalSpace::Heads LocalSpace::heads(const std::string& key) {
  check_key(key);
  const Position position = position_of(key);
  StoreLock lock(driver_);
  const Space& space = lock.space(space_);
  const KeyRow row = space.index().row(position);
  Heads heads{.awaits_reseal = space.awaits_reseal(position, row)};
  for (const Slot& head : row.heads()) {
    heads.entries.push_back(describe(space, row, head));
  }
  return heads;
}

void LocalSpace::write(std::vector<Change> changes, const std::stop_token& stop) {
  const WriteOptions options{.describe = false, .patience = {.stop = stop}};
  ProgressTracker tracker(options.patience);
  ChangeBatch batch(driver_, space_, options, tracker);
  batch.trust_lent_files();
  batch.add(std::move(changes));
  batch.commit();
  driver_.sync();
}

std::vector<Holding> LocalSpace::lend(const std::vector<Offer>& offers, bool keep_own) {
  std::vector<Holding> results;
  Staging staging(driver_, space_);
  for (const Offer& offer : offers) {
    std::optional<bool> lend;  // Set if the file is to be read.
    {
      StoreLock lock(driver_);
      Space& space = lock.space(space_);
      const ContentRow row = space.content().find(hash_of(offer));
      const bool served = space.content().can_serve(hash_of(offer), row);
      if (row.location && update_files(space, offer, *row.location, keep_own)) {
        results.push_back(served ? Holding::held : Holding::restored);
        continue;
      }
      results.push_back(row.location ? Holding::lost : Holding::absent);
      if (offer.open) {
        lend = may_lend(space, offer, keep_own);
      }
    }
    if (lend) {
      take_in(staging, offer, *lend);
    }
  }
  const auto note_arrivals = [&](Space& space) {
    for (std::size_t i = 0; i < offers.size(); ++i) {
      if (offers[i].open && (results[i] == Holding::absent || results[i] == Holding::lost)) {
        const ContentRow row = space.content().find(hash_of(offers[i]));
        if (row.location && update_files(space, offers[i], *row.location, keep_own)) {
          results[i] = Holding::restored;
        }
      }
    }
  };
  staging.commit([](Space& space, auto blobs) { space.hold(blobs); }, note_arrivals);
  driver_.sync();
  return results;
}

std::set<Digest> LocalSpace::take_changed_files() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(changed_files_, {});
}

// No record says which entries the owner has re-sealed. A node that has all the entries of the
// owner's node has them all. One that cannot reach that node gives its neighbours a while.
bool LocalSpace::finish_revocations(Instant now) {
  bool worth_comparing = false;
  std::size_t voided_grants = 0;
  {
    StoreLock lock(driver_);
    Space& space = lock.space(space_);
    const auto is_owner = [&](const NodeId& node) {
      return is_owner_node(space.access_list(), node);
    };
    voided_grants = count_voided_grants(space.access_list());
    if (comparison_ && comparison_->voided_grants != voided_grants) {
      awaiting_since_ = now;
    }
    awaiting_since_ = std::min(awaiting_since_, now);
    const bool waited = now - awaiting_since_ >= limits::reseal_patience;
    if (comparison_ && comparison_->task->done && comparison_->voided_grants == voided_grants &&
        (waited || std::ranges::any_of(comparison_->task->passed, is_owner))) {
      while (space.stop_awaiting_reseals()) {
      }
    }
    if (space.totals().voiding == 0 && space.tables().voided.first(1).empty()) {
      awaiting_since_ = never;
    }
    worth_comparing =
        waited || std::ranges::any_of(lock.engine().peers(space_), [&](const PeerInfo& peer) {
          return peer.connected && peer.node && is_owner(*peer.node);
        });
  }
  if (comparison_ && (awaiting_since_ == never || comparison_->task->done)) {
    comparison_.reset();
  }
  if (!comparison_ && awaiting_since_ != never && worth_comparing) {
    comparison_ = std::make_unique<Comparison>(driver_, space_, voided_grants);
  }
  return awaiting_since_ == never;
}

}  // namespace driftless

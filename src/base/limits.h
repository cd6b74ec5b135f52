// Every limit, with its reason. Those marked "format" decide what is valid and cannot change.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "base/bytes.h"

namespace driftless::limits {

// Entries

/// Format. The longest path that Linux takes.
constexpr std::size_t key_bytes = 4096;
/// Format. Room for file attributes, too little to become a second value.
constexpr std::size_t meta_bytes = 256;
/// Format. Up to here, fetching a value would cost more than carrying it in the entry.
constexpr std::size_t inline_bytes = 256;
/// Format. Writers in one `seen`; with the longest key, an entry still fits in a frame.
constexpr std::size_t seen_writers = 2048;
/// Format. One signature check per this many entries, and proofs of at most eight hashes.
constexpr std::size_t seal_entries = 256;
/// How far ahead of the clock, in microseconds, a timestamp may be: "newest + 1" cannot overflow.
constexpr std::uint64_t clock_lead = std::uint64_t{1} << 62U;
/// Format. 16 TiB, the largest file on ext4.
constexpr std::uint64_t blob_bytes = std::uint64_t{1} << 44U;
/// A parcel's keys, written out. Front coding lets a few bytes stand for the longest key.
constexpr std::size_t parcel_key_bytes = 16 * mib;

// Blocks

/// Format. A block is verified and parsed whole, in memory. IPFS has the same limit.
constexpr std::size_t block_bytes = 2 * mib;
/// Format. Lists and maps inside one another in a dag-cbor block; real data stays under twenty.
constexpr std::size_t block_nesting = 128;
/// Inline blocks inside one another. Each is copied, so a deep nest would cost its size squared.
constexpr std::size_t inline_nesting = 16;

/// A CAR file's header lists its roots: room for 25,000, where nearly all files have one.
constexpr std::size_t car_header_bytes = 1 * mib;
/// An import remembers each block's CID, to find those that no root leads to.
constexpr std::uint64_t car_blocks = 10'000'000;
/// Likewise for inline blocks, whose CIDs hold all of them.
constexpr std::size_t car_inline_bytes = 128 * mib;
/// CARv2 pads its header to align the blocks with a page or a sector.
constexpr std::uint64_t car_padding_bytes = 64 * mib;
/// The links in one page of a manifest. With one more of the longest, it still fits in a block.
constexpr std::size_t manifest_page_bytes = 512 * kib;
/// A CID as text, or before a block in a CAR file. Those that driftless supports need under 80.
constexpr std::size_t cid_bytes = 256;

// Access

/// Format. Grants from the owner to a writer: fifteen members inviting one another in a row.
constexpr std::size_t chain_grants = 32;
/// Format. Grants that one closing can list; it still fits in a frame.
constexpr std::size_t closing_grants = 4096;
/// Format. Names of nodes, spaces and authors are for people to read.
constexpr std::size_t name_bytes = 255;
/// Format. Addresses, or relays, in a ticket or an address record.
constexpr std::size_t addresses = 16;
/// Format. The longest host name, a colon and a port.
constexpr std::size_t address_bytes = 259;
/// Format. Separate ranges that a node's scopes, policy or grants may come to.
constexpr std::size_t ranges = 4096;
/// Format. Their bounds, written out: 128 bytes each, where front coding would allow 8 KiB.
constexpr std::size_t ranges_bytes = 1 * mib;

// Blobs

/// Format. The unit of verified streaming: 0.4% overhead for the tree.
constexpr std::uint64_t group_bytes = 16 * kib;
/// Up to here a blob travels whole, many to a frame; above, in verified slices.
constexpr std::uint64_t small_blob_bytes = 64 * kib;
/// Groups in one slice: with its proof it fits in a frame.
constexpr std::uint64_t slice_groups = 8;
/// Groups in one outline: 32 KiB of hashes stand for 16 MiB.
constexpr std::uint64_t outline_groups = 1024;
/// Format. Up to here a file and a sync of its own would cost more than writing the blob.
constexpr std::uint64_t packed_blob_bytes = mib;
/// A pack is sealed at this size, so that compacting or uploading one is quick.
constexpr std::uint64_t pack_bytes = 16 * mib;
/// Writing to the device starts after this much, so that a sync finds little left to do.
constexpr std::uint64_t write_behind_bytes = 2 * mib;
/// A download is synced this often; after a crash, no more than this is hashed again.
constexpr std::uint64_t checkpoint_bytes = 256 * mib;
/// A download's list of synced ranges; a longer one is ignored, and they are hashed again.
constexpr std::uint64_t checkpoint_record_bytes = mib;
/// Blob files kept open for reading, well within the usual 1,024 descriptors.
constexpr std::size_t open_blob_files = 64;
/// Files of unfinished downloads kept open: two for each of 64 downloads.
constexpr std::size_t open_download_files = 128;
/// RocksDB's open files, at least and at most. It takes no lower number than this least.
constexpr std::size_t least_database_files = 20;
constexpr std::size_t database_files = 512;
/// However low the process's limit is, each part may keep two blobs and their trees open.
constexpr std::size_t least_descriptors = 4;
/// What a daemon needs before it accepts any peer, with the least for each part.
constexpr std::size_t base_descriptors = 40;

// S3

/// One request's worth of a large upload, and what a failure costs. S3 takes 5 MiB to 5 GiB.
constexpr std::uint64_t s3_part_bytes = 16 * mib;
/// The most parts that S3 takes; a file that would need more goes in longer ones.
constexpr std::uint64_t s3_parts = 10'000;
/// What a cache miss fetches: about as much as arrives in the time of a round trip.
constexpr std::uint64_t s3_block_bytes = mib;
/// Blocks fetched ahead of a run of reads, and how many at once.
constexpr std::uint64_t s3_blocks_ahead = 8;
constexpr std::size_t s3_readers = 4;
/// With less, reading ahead would evict blocks before they were read.
constexpr std::uint64_t s3_least_cache = 2 * s3_blocks_ahead * s3_block_bytes;
/// The cache shrinks to leave this much of the disk free for new content and the index.
constexpr std::uint64_t s3_cache_headroom = 256 * mib;
/// A page of a listing has at most 1,000 keys of 1 KiB.
constexpr std::uint64_t s3_reply_bytes = 4 * mib;
/// How long the server may be silent. The engine waits for reads, and nothing waits for writes.
constexpr std::chrono::seconds s3_read_patience{5};
constexpr std::chrono::seconds s3_write_patience{60};
/// Joining an upload's parts "could take several minutes", says the S3 reference.
constexpr std::chrono::seconds s3_assembly_patience{900};
/// Reads fail at once for this many times as long as a failure took, which keeps the engine free.
constexpr int s3_rest_per_wait = 4;
/// Between attempts: a server that is back is noticed within this.
constexpr std::chrono::seconds s3_longest_pause{20};
/// Uploads go on for this long when the store closes; the rest wait for its next opening.
constexpr std::chrono::seconds s3_closing_time{5};

// Network

/// Format. A small write waits behind at most this much of a large transfer.
constexpr std::size_t frame_bytes = 256 * kib;
/// Accepted connections at once: with the store's files, within the usual 1,024 descriptors.
constexpr std::size_t accepted_connections = 512;
/// Accepted connections still in their handshake. One more drops the oldest of the host that has
/// the most, so that stalled handshakes cannot lock honest peers out.
constexpr std::size_t pending_handshakes = 128;
/// The same for those that are through it, as any stranger can be, and have yet to name a space.
constexpr std::size_t silent_callers = 128;
/// Received bytes that wait for the engine, from one connection: enough to keep it busy.
constexpr std::size_t inbox_connection_bytes = 2 * mib;
/// The same, from all connections.
constexpr std::size_t inbox_bytes = 16 * mib;
/// Nodes on the local network whose addresses are remembered; a large office has fewer.
constexpr std::size_t lan_nodes = 1024;

// Folders

/// The longest name that Linux's file systems hold.
constexpr std::size_t file_name_bytes = 255;
/// An ignore file is matched against every path; the longest real ones have a few kilobytes.
constexpr std::size_t ignore_file_bytes = 1 * mib;
/// Keys in one round, which share its few syncs. A fresh save waits behind at most one round.
constexpr std::size_t round_keys = 4096;
/// Content in one round; what is sent by value is in memory meanwhile.
constexpr std::uint64_t round_bytes = 64 * mib;
/// Up to here each path is synced by itself, so that a save does not wait for others' writes.
constexpr std::size_t separate_syncs = 16;
/// A file is read once it is this old. That is over a tick of the kernel's clock, so any later
/// write changes its ctime, and over the life of an editor's temporary file.
constexpr std::chrono::milliseconds file_rest{25};
/// The same where times are whole seconds, or even ones as on FAT.
constexpr std::chrono::milliseconds coarse_file_rest{2100};
/// The same for a file that is open for writing: a download pauses for less, a log for longer.
constexpr std::chrono::seconds open_file_rest{5};
/// A page that is written through a memory map changes its file's times only when it was clean, and
/// Linux cleans a page within this long. So an older file that is read has no write still unseen.
constexpr std::chrono::seconds mapped_write_age{60};
/// Deletes are sent once none has been seen for this long: a save by renaming is then no delete,
/// and `rm -r` is judged as a whole.
constexpr std::chrono::milliseconds delete_rest{200};
/// Steady changes put off deletes for no longer than this.
constexpr std::chrono::seconds delete_delay{5};
/// A mass delete is over half of a folder's files, and at least this many.
constexpr std::uint64_t mass_delete_files = 50;
/// Deletes this close to one another count together.
constexpr std::chrono::seconds mass_delete_window{60};
/// A peer's change from folder to file may arrive in parts; only after this long is it a clash.
constexpr std::chrono::seconds clash_grace{1};
/// A file that is put off for this long is reported.
constexpr std::chrono::seconds file_patience{10};
/// What failed is tried again after this long at first, and at last.
constexpr std::chrono::seconds folder_retry_first{1};
constexpr std::chrono::seconds folder_retry_last{60};
/// After a revocation, a folder that cannot reach the owner waits this long for the owner's seals
/// before it puts older versions back. Sending them takes the owner seconds.
constexpr std::chrono::minutes reseal_patience{10};

// Configuration and HTTP

/// Hundreds of times the longest sensible config.toml.
constexpr std::size_t config_bytes = 256 * kib;
/// Dots and opening brackets outside a config.toml's strings and comments. Each may add a level,
/// and the parser's stack grows with the levels. A file with every setting has about ten.
constexpr std::size_t config_nesting = 128;
/// A request's line and headers: two percent-encoded keys of the greatest length fit.
constexpr std::size_t http_head_bytes = 128 * kib;
/// A JSON body is parsed in memory. Content is streamed and has no such limit.
constexpr std::size_t http_json_bytes = 16 * mib;
/// Lists and objects inside one another in a JSON body. No route takes more than four.
constexpr std::size_t http_json_nesting = 32;
/// Values in a JSON body, each of which takes memory. 16 MiB of the shortest changes have as many.
constexpr std::size_t http_json_values = std::size_t{1} << 21U;
/// The body of a refused request is read to its end up to here, so that the client hears why.
constexpr std::size_t http_discard_bytes = 4 * mib;
/// Content is sent in pieces of this size; what fits in one needs no second thread.
constexpr std::size_t http_piece_bytes = 256 * kib;
/// The longest wait: a client that has gone is only noticed when it ends.
constexpr std::chrono::seconds http_wait{300};
/// Each connection has a thread.
constexpr unsigned http_connections = 256;
/// Event streams and waits last; this leaves most connections to other requests.
constexpr unsigned http_streams = 64;
/// Entries in one page of a listing, which is built in memory.
constexpr std::uint64_t http_page_entries = 1000;
/// A connection that moves no byte for this long is closed.
constexpr std::chrono::seconds http_idle{60};
/// A quiet event stream sends a comment this often, which also finds readers that have gone.
constexpr std::chrono::seconds http_heartbeat{5};

// Command line

/// Content crosses the control socket, and is read from files, in pieces that stay in the cache.
constexpr std::size_t command_piece_bytes = 256 * kib;
/// Small control messages and lines of output are gathered up to a pipe's capacity.
constexpr std::size_t command_buffer_bytes = 64 * kib;
/// A line of a batch is parsed in memory. Larger content is named by "file".
constexpr std::size_t batch_line_bytes = 64 * mib;
/// A batch is one transaction, so all of it is in memory. Content named by "file" does not count.
constexpr std::size_t batch_changes = std::size_t{1} << 20U;
constexpr std::uint64_t batch_bytes = 256 * mib;
/// Tickets and exported keys are a few hundred bytes; more than this is some other file.
constexpr std::size_t secret_text_bytes = 64 * kib;
/// An inventory is read whole. This is over thirty million entries and blobs.
constexpr std::size_t inventory_file_bytes = 256 * mib;

// Store

/// A leaf splits into parts of this size when it has twice as many. A range's ends cost a scan of
/// a leaf each, and each leaf costs a 2 KiB sum.
constexpr std::uint64_t tree_leaf_entries = 256;
/// Likewise for an inner node's children: a million entries make three inner levels.
constexpr std::size_t tree_fanout = 16;
/// Sums kept in memory per tree: 16 MiB, which is all of them up to two million entries.
constexpr std::size_t tree_cached_nodes = 8192;
/// Rows that one step through a durable queue deals with: some milliseconds of the store's time.
constexpr std::size_t cascade_step = 1024;
/// Likewise for bytes that one step of a pack's compaction copies.
constexpr std::uint64_t compaction_step_bytes = 8 * mib;
/// Per space. Grants are sent before their entries, so the stash only bridges reordering.
constexpr std::uint64_t stash_bytes = 8 * mib;
/// A node's scopes and policy, encoded. They must fit in its address record and its greeting.
constexpr std::size_t stated_ranges_bytes = 96 * kib;
/// Files remembered for one lent blob. Should they all change, it is fetched again.
constexpr std::size_t lent_paths = 4;
/// Replaced and voided content stays 30 days, since a revocation can make it a head's again.
constexpr std::uint64_t spare_replaced_micros = 30ULL * 24 * 3600 * 1'000'000;
/// A block that nothing links to stays a day, for its parent to be written.
constexpr std::uint64_t spare_loose_micros = 24ULL * 3600 * 1'000'000;
/// Blobs per session of which it is remembered whether the peer's prefix leads to them.
constexpr std::size_t reachability_memory = 32768;
/// Lines that `verify` gives for one space. One fault can make every row wrong.
constexpr std::size_t reported_problems = 100;
/// Seals that `verify` keeps decoded, at up to some 20 KiB each.
constexpr std::size_t audited_seals = 1024;
/// Ids of the newest entries of a space. An announcement of an older one costs a second copy.
constexpr std::size_t recent_entries = 32768;

// Sync

/// Wants put to a peer in one message: 33 KiB.
constexpr std::size_t ask_page = 1024;
/// Such messages that may wait for an answer. A node itself has a quarter as many out.
constexpr std::size_t queued_asks = 32;
/// Blobs on offer from one peer before asking it pauses: memory stays flat however much is missing.
constexpr std::size_t offers = 8192;
/// A frame is closed once it has this much, which leaves room for the largest entry or record.
constexpr std::size_t frame_budget_bytes = 112 * kib;
/// Bytes that may wait to be sent on one connection: a few milliseconds of a fast link.
constexpr std::size_t unsent_bytes = 2 * mib;
/// A connection that has not opened its session by then is closed.
constexpr std::chrono::seconds opening_deadline{20};

/// Parts that a differing range is split into, and the entries at which its ids are listed instead.
constexpr std::size_t reconcile_ways = 16;
constexpr std::size_t reconcile_ids = 40;
/// Each level divides by sixteen, or sets one scope apart, so honest peers stay far below this.
constexpr std::uint32_t reconcile_levels = 32;
/// Unanswered frames of ranges at each level, which bounds what either side must queue.
constexpr std::uint32_t reconcile_window = 16;
/// The longest key, made of one-byte components, takes half as much again as a position.
constexpr std::size_t position_bytes = 2 * key_bytes;
/// Up to this backlog, replaying the feed is cheaper than reconciling, whatever is in it.
constexpr std::uint64_t replay_rows = 1024;
/// Feed rows looked at in one step, so that skipping a long run keeps nobody waiting.
constexpr std::size_t feed_step_rows = 8192;
/// Up to this backlog, writes are live ones and their small blobs go with them.
constexpr std::size_t fresh_rows = 32;
/// Announcements that a peer has yet to acknowledge, and how often it does.
constexpr std::size_t announcements = 8192;
constexpr std::size_t acknowledge_every = 256;
/// After this long, an announced entry is pulled from a second neighbour.
constexpr std::chrono::seconds pull_patience{2};
/// Barriers that one peer may have waiting. A further one takes the place of the last.
constexpr std::size_t barriers = 64;
/// A node that lacks more than this catches up from one peer at a time.
constexpr std::uint64_t far_behind_entries = 1024;
/// Cursors, and what peers have sent, reach the disk this soon. Losing them costs a resend.
constexpr std::chrono::seconds save_cursor_after{1};
constexpr std::chrono::seconds durable_after{1};

/// Content requested of one peer and not yet received: at first, and at most. With more than three
/// busy peers, twice the most is shared among them.
constexpr std::uint64_t window_first_bytes = 512 * kib;
constexpr std::uint64_t window_last_bytes = 16 * mib;
/// A session that ends with requests unanswered, having brought less than this, was cut early.
/// Slow start lasts until a session has brought this much: two of the largest slices.
constexpr std::uint64_t short_session_bytes = 256 * kib;
/// Slow start costs round trips, so it takes this many early cuts in a row. One may be chance.
constexpr unsigned slow_start_cuts = 2;
/// Wants in one message, and groups in one outline, in slow start: 2 KiB leaves room for content.
constexpr std::size_t slow_start_ask_page = 64;
constexpr std::uint64_t slow_start_outline_groups = 64;
/// One request for a range: small enough to share a blob evenly among its providers.
constexpr std::uint64_t request_bytes = mib;
/// A provider that owes something and sends nothing for this long is passed over, and then dropped.
constexpr std::chrono::seconds silent_after{3};
constexpr std::chrono::seconds provider_timeout{120};
/// The pause before asking a peer again for what it failed to give, at first and at last.
constexpr std::chrono::milliseconds ask_again_first{500};
constexpr std::chrono::minutes ask_again_last{5};
/// A peer that sends wrong bytes is asked for none for this long, doubling each time.
constexpr std::chrono::seconds first_ban{10};
/// Neighbours hear of a download's progress after this much, in up to this many runs.
constexpr std::uint64_t have_every_bytes = 256 * kib;
constexpr std::size_t have_runs = 256;
/// And the user, this often.
constexpr std::chrono::milliseconds progress_every{200};
/// A walk's budget grows by this factor, up to so many blocks and bytes.
constexpr std::uint64_t walk_growth = 16;
constexpr std::uint64_t walk_blocks = 65536;
constexpr std::uint64_t walk_bytes = 16 * mib;
/// Decrements wait this long for a missing block that would undo them.
constexpr std::chrono::seconds shrink_after{1};
/// While the disk is full, how often to see whether it still is.
constexpr std::chrono::seconds room_check_every{2};
/// Expired garbage is collected this long after the start, and then this often.
constexpr std::chrono::minutes collect_first{10};
constexpr std::chrono::hours collect_every{1};

/// Neighbours that a node picks; as many again pick it.
constexpr std::size_t chosen_neighbours = 3;
/// One is replaced this often, so that the swarm keeps mixing.
constexpr std::chrono::hours rotate_every{1};
/// The pause before redialling a pinned peer, at first and at last.
constexpr std::chrono::milliseconds redial_first{50};
constexpr std::chrono::seconds redial_pinned_last{60};
/// The same for all the members that are away, together.
constexpr std::chrono::milliseconds redial_member_first{250};
constexpr std::chrono::minutes redial_member_last{5};
/// The pause after a link was lost with less than a slice carried, which may happen every time.
constexpr std::chrono::milliseconds redial_cut{500};
/// The least pause for a peer that answered, and was busy or would not have this node.
constexpr std::chrono::seconds redial_refused{1};
/// Two sessions that open this close together are taken for both sides dialling at once.
constexpr std::chrono::seconds crossed_dials{5};
/// For this long, a peer may prefer a dead session of this node's: `crossed_dials` and a slow trip.
constexpr std::chrono::seconds twin_doubt{8};
/// The pause after a node with the same identity took this one's place at a peer. It is longer than
/// `twin_doubt`, so that the other node notices too when it loses the place again.
constexpr std::chrono::seconds redial_twin_first{10};
constexpr std::chrono::seconds redial_twin_last{60};
/// How long `status` goes on saying so. Each of the two is displaced once in two pauses.
constexpr std::chrono::minutes twin_remembered{3};
/// A want that no neighbour has for this long is looked for among the other members.
constexpr std::chrono::seconds search_after{1};
/// Members visited at once for that, and the least time between two visits to one of them.
constexpr std::size_t visits = 2;
constexpr std::chrono::seconds revisit_after{10};
/// Peers that `sync` visits at once, and how often it starts over with one whose terms change.
constexpr std::size_t round_visits = 8;
constexpr unsigned round_restarts = 8;

// Relays

/// Relays that a node keeps: one may go away.
constexpr std::size_t relays = 2;
/// A direct dial has this long before a relay is asked; most that will succeed have by then.
constexpr std::chrono::seconds direct_head_start{1};
/// How long a relay has to answer a call, and how long its session is kept for the next.
constexpr std::chrono::seconds call_patience{5};
constexpr std::chrono::minutes hold_relay_for{1};
/// Calls that a relay puts through for one neighbour: so many at once, then one this often.
constexpr int call_burst = 32;
constexpr std::chrono::milliseconds call_every{250};
/// The pause between tries at a direct path to a relayed neighbour, at first and at last.
constexpr std::chrono::seconds probe_first{30};
constexpr std::chrono::hours probe_last{1};

// Node

/// A call without a timeout gives up when peers have given it nothing for this long.
constexpr std::chrono::seconds stall{30};
/// Often enough for a smooth progress bar.
constexpr std::chrono::milliseconds progress_interval{20};
/// Transient events kept for subscriptions that are behind.
constexpr std::size_t transient_events = 4096;
/// Event numbers follow the clock up to here, which keeps them exact in JavaScript.
constexpr std::uint64_t event_number_clock = std::uint64_t{1} << 52U;
/// The random part of an epoch's jump. Thirty million epochs fit above `event_number_clock`.
constexpr std::uint64_t event_number_spread = std::uint64_t{1} << 28U;
/// Rows that a caller reads before it lets others at the store: about a millisecond.
constexpr std::size_t rows_per_lock = 512;
/// Content is read in pieces that stay in the processor's cache while they are verified and used.
constexpr std::uint64_t read_piece_bytes = 256 * kib;
/// Fetches of one blob in one read. A disk that spoils it this often will spoil it again.
constexpr int read_fetches = 3;
/// Entries or blobs of an import that share one transaction, and one sync of the packs.
constexpr std::size_t import_batch = 4096;
/// Likewise for their content, so that peers can start on it.
constexpr std::uint64_t import_batch_bytes = 64 * mib;
/// Format. A part of a bundle: room for the largest block, or for a parcel.
constexpr std::size_t bundle_part_bytes = 4 * mib;

}  // namespace driftless::limits

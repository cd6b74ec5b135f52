// The parts on their own: the tree, admit, hashing and verified streaming.
#include <benchmark/benchmark.h>

#include "sample.h"

namespace driftless::bench {
namespace {

void range_fingerprint(benchmark::State& state) {
  const auto entries = static_cast<std::uint64_t>(state.range(0));
  MemoryKv kv;
  Sample sample(kv);
  sample.fill(entries);
  while (state.KeepRunning()) {
    const Range range{position_of(entry_key(sample.random().below(entries / 2))),
                      position_of(entry_key(entries / 2 + sample.random().below(entries / 2)))};
    benchmark::DoNotOptimize(sample.space().index().summary(range).fingerprint());
  }
}
BENCHMARK(range_fingerprint)->Arg(10'000)->Arg(100'000)->Unit(benchmark::kMicrosecond);

void admit_from_a_peer(benchmark::State& state) {
  const auto batch = static_cast<std::uint64_t>(state.range(0));
  MemoryKv kv;
  Sample sample(kv);
  for (std::uint64_t first = 0; state.KeepRunning(); first += batch) {
    state.PauseTiming();
    Parcel parcel = sample.parcel(batch, [&](std::uint64_t i) { return first + i; });
    sample.space().take_effects();
    state.ResumeTiming();
    sample.space().admit(std::move(parcel), origin_of(NodeId()));
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(admit_from_a_peer)->Arg(1)->Arg(1024)->Unit(benchmark::kMicrosecond);

void lthash_add(benchmark::State& state) {
  Summary summary;
  while (state.KeepRunning()) {
    summary.add(EntryId());
  }
  benchmark::DoNotOptimize(summary);
}
BENCHMARK(lthash_add);

void hash_blake3(benchmark::State& state) {
  const Bytes bytes(static_cast<std::size_t>(state.range(0)), 'x');
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(blake3(bytes));
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(hash_blake3)->Arg(128)->Arg(1 << 20);

/// Both ends: cutting each slice with its proof, then verifying and storing it.
void verified_streaming(benchmark::State& state) {
  const Bytes content(16 * mib, 'x');
  const auto sender = open_blobs(memory_disk());
  const StoredBlob blob = sender->put({HashKind::blake3, blake3(content)}, content);
  while (state.KeepRunning()) {
    const auto receiver = open_blobs(memory_disk());
    const auto partial = receiver->open_partial("bench", blob.hash.digest, content.size());
    for (std::uint64_t at = 0; at < group_count(content.size()); at += limits::slice_groups) {
      const Slice slice = sender->slice(blob, {at, at + limits::slice_groups});
      partial->add(slice.groups, slice.proof, slice.data);
    }
  }
  state.SetBytesProcessed(state.iterations() * static_cast<std::int64_t>(content.size()));
}
BENCHMARK(verified_streaming)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace driftless::bench

BENCHMARK_MAIN();

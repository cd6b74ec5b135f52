#pragma once

#include "base/zeros.h"
#include "blobs/disk/disk.h"

namespace driftless {

/// Does what `File::write` does, but writes no zeros where the file reads as zeros already, so that
/// holes stay holes. No other thread may write to the file meanwhile.
inline void write_sparse(const std::shared_ptr<File>& file, std::uint64_t offset, ByteView bytes) {
  while (!bytes.empty()) {
    const ByteRun run = first_run(offset, bytes);
    const std::uint64_t end = offset + run.bytes.size();
    bytes.remove_prefix(run.bytes.size());
    if (!run.zeros || !is_zeros(Extent{file}.read(offset, run.bytes.size()))) {
      file->write(offset, run.bytes);
    } else if (bytes.empty() && file->size() < end) {
      file->truncate(end);
    }
    offset = end;
  }
}

}  // namespace driftless

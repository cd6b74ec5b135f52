#include "node/entries/lending.h"

#include "base/fail.h"
#include "node/entries/blob_reader.h"
#include "node/entries/staging.h"
#include "node/trees/source_file.h"

namespace driftless {
namespace {

Hash plain_hash(const std::string& text) {
  const Cid cid = Cid::parse(text);
  if (!cid.is_plain()) {
    fail(ErrorCode::invalid, "{} is a block; only plain content can be lent", text);
  }
  return cid.hash;
}

/// Stages the file if it can be read and has that hash.
void offer(Staging& staging, const Hash& hash, const std::string& path) {
  try {
    const SourceFile file(path);
    if (staging.add_lent(path, file.source()).hash != hash) {
      staging.undo();
    }
  } catch (const Error& error) {
    // A file that has gone or cannot be read is simply not taken.
    if (error.code() == ErrorCode::no_space) {
      throw;
    }
  }
}

}  // namespace

std::vector<bool> lend_files(Driver& driver, SpaceId space, const std::vector<Loan>& loans) {
  std::vector<Hash> hashes;
  for (const Loan& loan : loans) {
    require_absolute(loan.path);
    hashes.push_back(plain_hash(loan.cid));
  }
  std::vector<bool> held;
  const auto look = [&](const Space& in) {
    held.clear();
    for (const Hash& hash : hashes) {
      held.push_back(in.content().can_serve(hash, in.content().find(hash)));
    }
  };
  look(StoreLock(driver).space(space));

  Staging staging(driver, space);
  for (std::size_t i = 0; i < loans.size(); ++i) {
    if (!held[i]) {
      offer(staging, hashes[i], loans[i].path);
    }
  }
  staging.commit([](Space& in, std::span<const StoredBlob> blobs) { in.hold(blobs); },
                 [&](Space& in) {
                   for (std::size_t i = 0; i < loans.size(); ++i) {
                     if (held[i]) {
                       in.lend(hashes[i], loans[i].path);
                     }
                   }
                   look(in);
                 });
  driver.sync();
  return held;
}

void reclaim_content(Driver& driver, SpaceId space, const std::string& cid) {
  const auto blob = StoreLock(driver).space(space).content().open(Cid::parse(cid).hash);
  if (!blob) {
    fail(ErrorCode::incomplete, "the content {} is not here", cid);
  }
  if (blob->location.kind != Location::Kind::lent) {
    return;
  }
  Staging staging(driver, space);
  try {
    staging.add_copy(*blob);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::corrupt) {
      drop_rotten(driver, space, *blob);
    }
    throw;
  }
  staging.hold();
  driver.sync();
}

}  // namespace driftless

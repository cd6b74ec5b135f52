// Listing keys and reading their content.
#pragma once

#include "driftless/node.h"
#include "node/driver/driver.h"

namespace driftless {

void list_entries(Driver& driver, SpaceId space, const Query& query,
                  const std::function<bool(const EntryInfo&)>& visit);
EntryInfo read_content(Driver& driver, SpaceId space, const std::string& key, const Sink& sink,
                       const ReadOptions& options);

}  // namespace driftless

// Every operation of the daemon, by its name and with JSON, for programs that pass calls on.
#pragma once

#include <string>
#include <string_view>

#include "driftless/folders.h"
#include "driftless/node.h"

namespace driftless {

struct CallOptions {
  Source input;  ///< The content, for an operation that reads some, such as "putKey".
  Sink output;   ///< Receives the content of an operation that writes some, such as "getKey".
  Patience patience;
};

/// Runs an operation on a node and its folders. The request and the reply are JSON objects, with
/// the fields that the HTTP API has. The operation "listOperations" names them all.
std::string call(Node& node, Folders& folders, std::string_view operation,
                 std::string_view request = {}, const CallOptions& options = {});

}  // namespace driftless

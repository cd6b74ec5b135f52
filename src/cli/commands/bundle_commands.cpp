#include "api/operations/blocks.h"
#include "base/fail.h"
#include "base/limits.h"
#include "cli/command.h"
#include "cli/commands/content.h"
#include "cli/invocation.h"
#include "cli/output/text.h"
#include "node/bundles/bundle_file.h"

namespace driftless::cli {
namespace {

std::string summary(std::string_view verb, const BundleInfo& bundle) {
  return fmt::format("{} {} and {}; the file is {}.", verb,
                     count_text(bundle.entries, "entry", "entries"),
                     count_text(bundle.blobs, "blob"), size_text(bundle.bytes));
}

/// Checks the file as it is read, so that another kind is refused at its first bytes.
std::string read_inventory(const std::string& path) {
  InputFile input(path);
  std::string bytes;
  const Source keep = [&](char* buffer, std::size_t capacity) {
    const std::size_t count = input.read(buffer, capacity);
    if (count == 0 && bytes.empty()) {
      fail(ErrorCode::invalid, "{} is empty; 'bundle inventory' writes one",
           in_quotes(input.name()));
    }
    if (bytes.size() + count > limits::inventory_file_bytes) {
      fail(ErrorCode::invalid, "{} is too large: an inventory is at most {} bytes",
           in_quotes(input.name()), limits::inventory_file_bytes);
    }
    bytes.append(buffer, count);
    return count;
  };
  check_bundle_parts(keep, BundlePart::inventory);
  return bytes;
}

void export_bundle(Invocation& call) {
  api::ExportBundle request{.scope = call.text("--scope")};
  if (call.has("--for")) {
    request.inventory.bytes = read_inventory(call.text("--for"));
  }
  Destination destination(call, Destination::JsonPrints::reply);
  const BundleInfo bundle = call.run(std::move(request), destination.call_options("entries"));
  destination.finish(fields_of(bundle), summary("Bundled", bundle));
}

void import_bundle(Invocation& call) {
  InputFile input = streamed_input(
      call, [](const Source& source) { check_bundle_parts(source, BundlePart::bundle); });
  const BundleInfo bundle =
      call.run(api::ImportBundle(), {.input = input.source(), .patience = call.patience()});
  call.print(fields_of(bundle), summary("Gained", bundle));
}

void inventory(Invocation& call) {
  Destination destination(call, Destination::JsonPrints::reply);
  const BundleInfo listed = call.run(api::ExportInventory(), destination.call_options("entries"));
  destination.finish(fields_of(listed), summary("Listed", listed));
}

}  // namespace

CommandGroup bundle_commands() {
  return {"Sync by carried file",
          {
              {"bundle export",
               "Write a space to one file, for another member",
               {space_argument, required(output_option),
                option("--scope", "SCOPE", "Only tree:PATH, children:PATH or key:KEY"),
                option("--for", "INVENTORY", "Only what the member that wrote this file lacks")},
               export_bundle},
              {"bundle import",
               "Take in a bundle, checked as if it came from a peer",
               {space_argument, argument("FILE", "From 'bundle export'; - is stdin")},
               import_bundle},
              {"bundle inventory",
               "List what this node has, so that a bundle can leave it out",
               {space_argument, required(output_option)},
               inventory},
          }};
}

}  // namespace driftless::cli

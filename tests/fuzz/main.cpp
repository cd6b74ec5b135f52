// libFuzzer's entry points. It leaves flags that start with two dashes to the program:
// --target=NAME picks a target, and --seeds=FOLDER writes its seeds there first.
// Without a target, the program lists them.
#include <cstdlib>
#include <fstream>
#include <span>

#include "base/fail.h"
#include "base/log.h"
#include "fuzz/target.h"

namespace driftless::fuzz {
namespace {

void (*chosen)(ByteView input) = nullptr;

std::string_view flag(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) {
      return argument.substr(start.size());
    }
  }
  return {};
}

void plant(const Target& target, std::string_view folder) {
  int number = 0;
  for (const Bytes& seed : target.seeds()) {
    target.run(seed);  // A seed that is refused would leave most of the parser unvisited.
    std::ofstream file(fmt::format("{}/seed-{}", folder, ++number), std::ios::binary);
    invariant((file << seed).good(), "the folder for seeds can be written");
  }
}

void choose(std::span<char*> arguments) {
  std::vector<Target> targets = model_targets();
  for (const Target& target : stream_targets()) {
    targets.push_back(target);
  }
  targets.push_back(channel_target());
  targets.push_back(engine_target());

  const std::string_view name = flag(arguments, "--target=");
  for (const Target& target : targets) {
    if (name == target.name) {
      chosen = target.run;
      if (const std::string_view folder = flag(arguments, "--seeds="); !folder.empty()) {
        plant(target, folder);
      }
      return;
    }
  }
  for (const Target& target : targets) {
    fmt::print("{}\n", target.name);
  }
  std::exit(name.empty() ? 0 : 2);
}

}  // namespace
}  // namespace driftless::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using namespace driftless;
  log::configure(log::Level::off, log::Format::text);
  fuzz::choose({*arguments, static_cast<std::size_t>(*count)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace driftless;
  try {
    fuzz::chosen({data, size});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::corrupt && error.code() != ErrorCode::invalid) {
      throw;
    }
  }
  return 0;
}

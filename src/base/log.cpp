#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <nlohmann/json.hpp>

namespace driftless::log {
namespace {

Level level_from_environment() {
  const char* const value = std::getenv("DRIFTLESS_LOG");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view name = value == nullptr ? "" : value;
  for (const auto& [known, level] : {std::pair{"debug", Level::debug},
                                     {"info", Level::info},
                                     {"error", Level::error},
                                     {"off", Level::off}}) {
    if (name == known) {
      return level;
    }
  }
  return Level::warn;
}

spdlog::level::level_enum to_spdlog(Level level) {
  switch (level) {
    case Level::debug: return spdlog::level::debug;
    case Level::info: return spdlog::level::info;
    case Level::warn: return spdlog::level::warn;
    case Level::error: return spdlog::level::err;
    case Level::off: break;
  }
  return spdlog::level::off;
}

spdlog::logger make_logger(const char* pattern) {
  spdlog::logger logger("driftless", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger.set_level(spdlog::level::debug);
  logger.set_pattern(pattern, spdlog::pattern_time_type::utc);
  return logger;
}

struct Output {
  std::atomic<Level> level = level_from_environment();
  std::atomic<Format> format = Format::text;
  spdlog::logger text = make_logger("%Y-%m-%dT%H:%M:%S.%eZ %l: %v");
  spdlog::logger json =
      make_logger(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})");
};

/// The logger is never destroyed, because a node that closes as the program exits may still log.
Output& log_output() {
  static auto* const instance = new Output;
  return *instance;
}

}  // namespace

void configure(Level level, Format format) {
  log_output().level = level;
  log_output().format = format;
}

void write(Level level, fmt::string_view format, fmt::format_args args) {
  Output& out = log_output();
  if (level < out.level || level == Level::off) {
    return;
  }
  std::string message = fmt::vformat(format, args);
  const bool json = out.format == Format::json;
  if (json) {
    message =
        nlohmann::json(message).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  (json ? out.json : out.text).log(to_spdlog(level), spdlog::string_view_t(message));
}

}  // namespace driftless::log

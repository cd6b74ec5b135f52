// A node's lasting settings: the file config.toml in its directory.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "driftless/options.h"

namespace driftless {

struct Config {
  Settings settings;
  std::chrono::milliseconds trash_keep{};  ///< Zero keeps nothing.
  std::string listen;                      ///< If it is empty, `serve` chooses.
  std::string http;                        ///< If it is empty, HTTP is off.
  std::vector<std::string> http_hosts;     ///< Host names that HTTP answers to.
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  std::optional<S3Options> s3;  ///< AWS_* variables give any credentials that the file lacks.
};

/// One setting, as `config` shows it.
struct ConfigItem {
  std::string name;
  std::string value;  ///< A secret is masked.
  std::string about;
  bool is_default = false;
  bool needs_restart = false;
};

std::string config_path(const std::string& directory);

/// Returns the defaults if there is no file. Throws `failed`, naming the line, if it is wrong.
Config load_config(const std::string& directory);
/// Returns every setting. Throws as `load_config` does.
std::vector<ConfigItem> describe_config(const std::string& directory);
/// Returns one setting. Throws `invalid` if there is none of that name.
ConfigItem describe_config(const std::string& directory, const std::string& name);

/// Changes one setting durably, or returns it to its default, and leaves the rest of the file as
/// it is, comments included. Throws `invalid`, having changed nothing, for a bad name or value.
void change_config(const std::string& directory, const std::string& name,
                   const std::optional<std::string>& value);

}  // namespace driftless

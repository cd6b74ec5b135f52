#include "http/router.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/text/ascii.h"
#include "http/assets.h"

namespace driftless::http {
namespace {

using Json = nlohmann::json;

/// The dashboard runs its own files only, and cannot turn text into markup.
constexpr const char* dashboard_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'";

std::string_view asset_named(std::string_view name) {
  const auto all = assets();
  const auto found = std::ranges::find(all, name, &Asset::name);
  invariant(found != all.end(), "every asset that has a route is built in");
  return found->content;
}

Response get_asset(const Call& call) {
  static const Texts types{{"html", "text/html; charset=utf-8"},
                           {"css", "text/css; charset=utf-8"},
                           {"js", "text/javascript; charset=utf-8"},
                           {"json", "application/json"},
                           {"svg", "image/svg+xml"}};
  const std::string& last = call.request.path.back();
  const std::string name = last.empty() ? "index.html" : last;
  return {.headers = {{"Content-Type", types.at(name.substr(name.rfind('.') + 1))},
                      {"Content-Security-Policy", dashboard_policy}},
          .body = std::string(asset_named(name))};
}

Handlers all_handlers() {
  Handlers handlers{{"getDescription", get_asset}, {"getMetrics", get_metrics},
                    {"getKey", get_key},           {"putKey", put_key},
                    {"deleteKey", delete_key},     {"followEvents", follow_events}};
  handlers.merge(space_handlers());
  handlers.merge(entry_handlers());
  return handlers;
}

std::set<std::string> query_names(const Json& description, const Json& operation) {
  std::set<std::string> names;
  for (Json parameter : operation.value("parameters", Json::array())) {
    if (parameter.contains("$ref")) {
      const auto pointer = parameter["$ref"].get<std::string>().substr(1);
      parameter = description.at(Json::json_pointer(pointer));
    }
    if (parameter["in"] == "query") {
      names.insert(parameter["name"].get<std::string>());
    }
  }
  return names;
}

/// The path's parameters, if it fits the route.
std::optional<Texts> match(const Route& route, const std::vector<std::string>& path) {
  const bool open_ended = route.path.back() == "{key}";
  if (path.size() < route.path.size() || (path.size() > route.path.size() && !open_ended)) {
    return std::nullopt;
  }
  Texts found;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (i >= route.path.size()) {
      found["key"] += "/" + path[i];
    } else if (const std::string& part = route.path[i]; part.starts_with('{')) {
      found[part.substr(1, part.size() - 2)] = path[i];
    } else if (part != path[i]) {
      return std::nullopt;
    }
  }
  return found;
}

}  // namespace

Router::Router() {
  const Json description = Json::parse(asset_named("openapi.json"));
  Handlers handlers = all_handlers();
  for (const auto& [path, operations] : description["paths"].items()) {
    for (const auto& [method, operation] : operations.items()) {
      if (method == "parameters") {
        continue;
      }
      const auto handler = handlers.extract(operation["operationId"].get<std::string>());
      invariant(!handler.empty(), "every operation has a handler");
      routes_.push_back({.method = method,
                         .path = split_path(path),
                         .query = query_names(description, operation),
                         .handler = handler.mapped(),
                         .needs_token = !operation.contains("security"),
                         .streams_body = handler.mapped() == put_key});
    }
  }
  invariant(handlers.empty(), "every handler has an operation");
  for (const Asset& asset : assets()) {
    const std::string name(asset.name == "index.html" ? "" : asset.name);
    routes_.push_back(
        {.method = "get", .path = {name}, .handler = get_asset, .needs_token = false});
  }
}

const Route& Router::route(Request& request) const {
  const std::string method = request.method == "HEAD" ? "get" : lower_case(request.method);
  for (const Route& route : routes_) {
    auto from_path = route.method == method ? match(route, request.path) : std::nullopt;
    if (!from_path) {
      continue;
    }
    for (const auto& [name, value] : request.parameters) {
      if (!route.query.contains(name)) {
        fail(ErrorCode::invalid, "this route has no parameter {}; see /v1/openapi.json",
             in_quotes(name));
      }
    }
    request.parameters.merge(*from_path);
    return route;
  }
  if (const std::string allowed = methods(request); !allowed.empty()) {
    throw Refusal(405, ErrorCode::invalid, "this route takes only " + allowed);
  }
  throw Refusal(404, ErrorCode::not_found, "there is no such route; see /v1/openapi.json");
}

std::string Router::methods(const Request& request) const {
  std::string list;
  for (const Route& route : routes_) {
    if (match(route, request.path)) {
      list += (list.empty() ? "" : ", ") + (route.method == "get" ? "get, head" : route.method);
    }
  }
  std::ranges::transform(list, list.begin(), [](unsigned char c) { return std::toupper(c); });
  return list;
}

std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> segments;
  while (path.starts_with('/')) {
    path.remove_prefix(1);
    segments.emplace_back(path.substr(0, path.find('/')));
    path.remove_prefix(segments.back().size());
  }
  return segments;
}

}  // namespace driftless::http

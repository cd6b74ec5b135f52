// Finds a request's handler. The routes are read from the OpenAPI description, so the two cannot
// disagree.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "api/http/routes.h"

namespace driftless::http {

struct Route {
  std::string method;
  std::vector<std::string> path;  ///< "{name}" matches one segment, and "{key}" all that remain.
  std::set<std::string> query;    ///< The parameters that it takes.
  const api::Operation* operation = nullptr;  ///< It is null for a route that only HTTP has.
  Handler handler = nullptr;
  bool needs_token = true;
  bool takes_json = false;
};

class Router {
 public:
  Router();

  /// Adds the path's parameters to `request`. Throws a `Refusal` if there is no such route.
  const Route& route(Request& request) const;
  /// The methods that the request's path takes, for `Allow`.
  [[nodiscard]] std::string methods(const Request& request) const;

 private:
  std::vector<Route> routes_;
};

/// The segments between the slashes of an absolute path.
std::vector<std::string> split_path(std::string_view path);

}  // namespace driftless::http

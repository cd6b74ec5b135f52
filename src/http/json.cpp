#include "http/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/fail.h"

namespace driftless::http {
namespace {

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Tag>
Json or_null(const std::optional<Id<Tag>>& id) {
  return id ? Json(id->hex()) : Json();
}

const char* name_of(Access access) { return access == Access::write ? "write" : "read"; }

const char* kind_of(const std::optional<FileMeta>& meta) {
  if (!meta) {
    return "value";
  }
  switch (meta->kind) {
    case FileMeta::Kind::symlink: return "symlink";
    case FileMeta::Kind::directory: return "directory";
    case FileMeta::Kind::file: break;
  }
  return "file";
}

Json view(const PeerInfo& peer) {
  return {{"node", or_null(peer.node)},    {"name", peer.name},
          {"address", peer.address},       {"connected", peer.connected},
          {"relayed", peer.relayed},       {"error", or_null(peer.error)},
          {"bytes_sent", peer.bytes_sent}, {"bytes_received", peer.bytes_received}};
}

void require_type(bool holds, const char* name, const char* type) {
  if (!holds) {
    fail(ErrorCode::invalid, "\"{}\" must be {}", name, type);
  }
}

}  // namespace

Json view(const AuthorInfo& author) {
  return {{"author", author.id.hex()}, {"name", author.name}, {"default", author.is_default}};
}

Json view(const EntryInfo& entry) {
  return {{"key", entry.key},
          {"entry", entry.id.hex()},
          {"author", entry.author.hex()},
          {"node", entry.node.hex()},
          {"timestamp", entry.timestamp},
          {"cid", or_null(entry.cid)},
          {"hash", or_null(entry.hash)},
          {"size", entry.size},
          {"kind", kind_of(entry.meta)},
          {"held", entry.held},
          {"wanted", entry.wanted},
          {"deleted", entry.deleted},
          {"conflict", entry.conflict}};
}

Json view(const Explanation& explanation) {
  Json peers = Json::array();
  for (const auto& peer : explanation.peers) {
    peers.push_back(
        {{"node", peer.node.hex()}, {"address", peer.address}, {"answer", peer.answer}});
  }
  return {{"state", explanation.state},
          {"next", explanation.next},
          {"done", explanation.done},
          {"size", explanation.size},
          {"peers", peers}};
}

Json view(const InviteInfo& invite) {
  return {{"invite", invite.id.hex()},
          {"access", name_of(invite.access)},
          {"prefix", invite.prefix},
          {"revoked", invite.revoked}};
}

Json view(const MemberInfo& member) {
  Json permissions = Json::array();
  for (const auto& [access, prefix] : member.permissions) {
    permissions.push_back({{"access", name_of(access)}, {"prefix", prefix}});
  }
  return {{"node", member.node.hex()},        {"name", member.name},
          {"access", name_of(member.access)}, {"prefix", member.prefix},
          {"revoked", member.revoked},        {"connected", member.connected},
          {"permissions", permissions}};
}

Json view(const PolicyInfo& policy) { return {{"policy", policy.policy}, {"links", policy.links}}; }

Json view(const Status& status) {
  Json peers = Json::array();
  for (const PeerInfo& peer : status.peers) {
    peers.push_back(view(peer));
  }
  return {{"space", status.space.id.hex()},
          {"name", status.space.name},
          {"owner", status.space.owner},
          {"writable", status.space.writable},
          {"left", status.space.left},
          {"revoked", status.space.revoked},
          {"keys", status.keys},
          {"entries", status.entries},
          {"fingerprint", status.fingerprint},
          {"missing", status.missing},
          {"missing_bytes", status.missing_bytes},
          {"stashed", status.stashed},
          {"conflicts", status.conflicts},
          {"seq", status.seq},
          {"changes", status.changes},
          {"stopped", or_null(status.stopped)},
          {"shared_identity", status.shared_identity},
          {"peers", peers}};
}

std::string event_text(const Event& event) {
  const KeyState state = event.state.value_or(KeyState());
  const auto known = [&](auto value) { return event.state ? Json(value) : Json(); };
  return text_of({{"seq", event.seq ? Json(*event.seq) : Json()},
                  {"type", driftless::name_of(event.type)},
                  {"key", or_null(event.key)},
                  {"author", or_null(event.author)},
                  {"hash", or_null(event.hash)},
                  {"size", event.size},
                  {"done", event.done},
                  {"held", event.held},
                  {"deleted", event.deleted},
                  {"peer", or_null(event.peer)},
                  {"entry", or_null(event.entry)},
                  {"live", known(state.live)},
                  {"conflict", known(state.conflict)},
                  {"winner", or_null(state.winner)},
                  {"winner_hash", or_null(state.hash)},
                  {"winner_size", known(state.size)},
                  {"winner_held", known(state.held)}});
}

Response json_response(const Json& body, unsigned status) {
  return {.status = status,
          .headers = {{"Content-Type", "application/json"}},
          .body = text_of(body) + "\n"};
}

Response entry_response(const EntryInfo& entry, unsigned status) {
  return json_response(view(entry), status);
}

Response count_response(const char* name, std::uint64_t count) {
  return json_response({{name, count}});
}

Response error_response(unsigned status, ErrorCode code, std::string_view message) {
  return json_response({{"error", driftless::name_of(code)}, {"message", message}}, status);
}

Json parse_body(const Request& request) {
  // The exchange has checked the body's nesting and its number of values.
  try {
    return request.body.empty() ? Json::object() : Json::parse(request.body);
  } catch (const Json::parse_error& error) {
    fail(ErrorCode::invalid, "the body is not JSON in UTF-8, at byte {}", error.byte);
  } catch (const Json::out_of_range&) {
    fail(ErrorCode::invalid, "the body has a number that is too large");
  }
}

Fields::Fields(const Json& object, std::initializer_list<std::string_view> known)
    : object_(object) {
  if (!object.is_object()) {
    fail(ErrorCode::invalid, "expected a JSON object, and got a JSON {}", object.type_name());
  }
  for (const auto& [name, value] : object.items()) {
    if (std::ranges::find(known, name) == known.end()) {
      fail(ErrorCode::invalid, "there is no field {}; see /v1/openapi.json", in_quotes(name));
    }
  }
}

bool Fields::has(const char* name) const {
  return object_.contains(name) && !object_[name].is_null();
}

std::string Fields::required_text(const char* name) const {
  require_type(has(name) && object_[name].is_string(), name, "a string");
  return object_[name].get<std::string>();
}

std::string Fields::text(const char* name) const { return has(name) ? required_text(name) : ""; }

std::vector<std::string> Fields::texts(const char* name) const {
  if (!has(name)) {
    return {};
  }
  const Json& list = object_[name];
  require_type(list.is_array() && std::all_of(list.begin(), list.end(),
                                              [](const Json& item) { return item.is_string(); }),
               name, "a list of strings");
  return list.get<std::vector<std::string>>();
}

bool Fields::flag(const char* name) const {
  require_type(!has(name) || object_[name].is_boolean(), name, "true or false");
  return has(name) && object_[name].get<bool>();
}

std::uint64_t Fields::number(const char* name) const {
  require_type(!has(name) || object_[name].is_number_unsigned(), name, "a whole number");
  return has(name) ? object_[name].get<std::uint64_t>() : 0;
}

}  // namespace driftless::http

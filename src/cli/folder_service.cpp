#include "cli/folder_service.h"

#include "config/config.h"
#include "control/marshal.h"

namespace driftless::cli {
namespace {

using Verb = FolderRequest::Verb;

constexpr const char* service_name = "folder";

FolderReply answer(folder::Folders& folders, FolderRequest request, const Patience& patience) {
  FolderReply reply{.space = {.id = request.space}};
  request.wait.patience = patience;
  switch (request.verb) {
    case Verb::share: reply.space = folders.share(request.placement, request.join.name); break;
    case Verb::join: {
      const auto joined = folders.join(request.ticket, request.join, request.placement);
      reply = {.space = joined.space, .merging = joined.merging};
      break;
    }
    case Verb::add: folders.add(request.space, request.placement); break;
    case Verb::remove: folders.remove(request.space); break;
    case Verb::list: return {.folders = folders.list()};
    case Verb::status: break;
    case Verb::wait: reply.wait = folders.wait(request.space, request.wait); break;
    case Verb::confirm: folders.confirm(request.space, patience); break;
    case Verb::revert: folders.revert(request.space, patience); break;
    case Verb::trash: reply.files = folders.trash(request.space, request.prefix); break;
    case Verb::restore:
      reply.files = folders.restore(request.space, request.prefix, request.before);
      break;
  }
  if (auto status = folders.status(reply.space.id)) {
    reply.folders.push_back(std::move(*status));
  }
  return reply;
}

folder::Folders own_folders(Invocation& call) {
  return {call.node(),
          {.node_directory = call.directory(),
           .trash_keep = load_config(call.directory()).trash_keep,
           .live = false}};
}

}  // namespace

void add_folder_service(control::Services& services, folder::Folders& folders) {
  services[service_name] = [&folders](const std::string& request, const Patience& patience) {
    return control::pack(answer(folders, control::unpack<FolderRequest>(request), patience));
  };
}

FolderReply ask_folders(Invocation& call, const FolderRequest& request, const Patience& patience) {
  call.node();
  if (control::Client* daemon = call.daemon()) {
    return control::unpack<FolderReply>(
        daemon->request(service_name, control::pack(request), patience));
  }
  folder::Folders folders = own_folders(call);
  return answer(folders, request, patience);
}

SyncResult sync_with_folder(Invocation& call, const SyncOptions& options) {
  const SpaceId space = call.space().id;
  return call.daemon() != nullptr ? call.node().sync(space, options)
                                  : own_folders(call).sync(space, options);
}

}  // namespace driftless::cli

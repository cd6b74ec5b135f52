#include "sim/folder/operators.h"

namespace driftless::sim {
namespace {

constexpr std::size_t most_devices = 4;

/// The run's script needs to know that these calls took effect, so no crash comes in them.
void act_safely(Device& device, const std::function<void()>& call) {
  device.process().cancel_crash();
  device.process().disk().set_capacity({});
  device.volume().room = UINT64_MAX;
  device.act(call);
}

}  // namespace

Operators::Operators(Setting& setting, FileUsers& users)
    : setting_(setting), dice_(setting.dice), features_(setting.features), users_(users) {
  Device& owner = add_device({});
  for (std::uint64_t files = dice_.below(5); files > 0; --files) {
    users_.act(owner);
  }
  owner.act([&] { owner.share(); });
  join();
  if (dice_.one_in(features_.revocations ? 1 : 3)) {
    join();
  }
}

Device& Operators::add_device(DeviceOptions options) {
  if (features_.odd_formats) {
    options.format = dice_.one_of({Format::posix, Format::case_folding, Format::fat});
  }
  options.hides_writers = features_.open_files && dice_.one_in(3);
  if (features_.wrong_clocks) {
    options.skew = dice_.up_to(2h) - 1h;
  }
  Device& device = setting_.devices.emplace_back(setting_, setting_.observers, options);
  setting_.count(device, fmt::format("{} devices", name_of(options.format)),
                 fmt::format("{}{}{}, skew {} s", name_of(options.mode),
                             options.access == Access::read ? ", read-only" : "",
                             options.hides_writers ? ", without leases" : "", options.skew / 1s));
  return device;
}

void Operators::join() {
  Device& owner = setting_.devices.front();
  if (!owner.is_up() || setting_.devices.size() == most_devices) {
    return;
  }
  DeviceOptions options;
  switch (features_.limited_members ? dice_.below(7) : UINT64_MAX) {
    case 0:
    case 1: options.access = Access::read; break;
    case 2:
    case 3: options.prefix = "p"; break;
    case 4:
      options.mode = dice_.one_of({folder::Mode::send_only, folder::Mode::receive_only});
      break;
    default: break;
  }
  std::string ticket;
  act_safely(owner, [&] {
    ticket =
        owner.process().node().invite(owner.space().id(), options.access, options.prefix).ticket;
  });
  std::vector<std::string> peers;
  for (const Device& peer : setting_.devices) {
    if (&peer == &owner || dice_.one_in(2)) {
      peers.push_back(Network::address_of(peer.host()));
    }
  }
  Device& device = add_device(options);
  if (!options.prefix.empty()) {
    setting_.count(device, "prefix writers");
  }
  if (!device.sends()) {
    setting_.count(device, "members that send nothing");
  }
  if (features_.old_copies && !old_copy_.empty()) {
    setting_.count(device, "joins with an old copy");
    users_.copy_tree(device, old_copy_);
  }
  device.act([&] { device.join(ticket, peers); });
}

void Operators::act() {
  Device& device = dice_.among(setting_.devices);
  const std::uint64_t choice = dice_.below(6);
  if (choice == 0 || (choice == 1 && features_.old_copies)) {
    join();
  } else if (choice < 4 && features_.revocations) {
    revoke(device);
  } else if (device.is_up()) {
    run_command(device);
  }
  if (old_copy_.empty() || dice_.one_in(3)) {
    old_copy_ = device.listing();
  }
}

void Operators::revoke(Device& member) {
  Device& owner = setting_.devices.front();
  if (&member == &owner || member.is_revoked || !owner.is_up() ||
      owner.space().access_list().grants_of(member.id()).empty()) {
    return;
  }
  setting_.count(member, "revocations");
  member.is_revoked = true;
  setting_.observers.tell(&Observer::revoked, owner, member);
  act_safely(owner, [&] { owner.process().node().revoke_member(owner.space().id(), member.id()); });
}

void Operators::run_command(Device& device) {
  LocalNode& node = device.process().node();
  const std::uint64_t choice = dice_.below(8);
  if (device.folder() == nullptr || device.space().config().left) {
    come_back(device);
  } else if (choice == 0) {
    setting_.count(device, "leavings");
    act_safely(device, [&] { node.leave_space(device.space().id()); });
  } else if (choice < 3 && features_.old_copies) {
    setting_.count(device, "detachings");
    act_safely(device, [&] { device.detach(); });
  } else if (choice == 3) {
    setting_.count(device, "collections");
    act_safely(device, [&] { node.gc(); });
  } else if (choice < 6) {
    answer(device);
  } else {
    setting_.count(device, "waits for a copy");
    device.act([&] { device.wait_for_copy(); });
  }
}

void Operators::come_back(Device& device) {
  if (device.space().config().left) {
    setting_.narrate("n{} resumes the space", device.host());
    act_safely(device, [&] { device.process().node().resume_space(device.space().id()); });
  }
  if (device.folder() == nullptr && device.volume().is_mounted()) {
    setting_.narrate("n{} attaches its folder", device.host());
    act_safely(device, [&] { device.attach(); });
  }
}

void Operators::answer(Device& device) {
  const FolderStatus status = device.folder()->status();
  const auto lists = [&](folder::Problem::Kind kind) {
    return std::ranges::count(status.problems, kind, &folder::Problem::kind) > 0;
  };
  if (status.held_deletes > 0 || lists(folder::Problem::Kind::unconfirmed)) {
    setting_.count(device, "confirmations");
    device.folder()->ask(&Request::confirm);
  }
  if (lists(folder::Problem::Kind::local_change) && !device.is_revoked) {
    setting_.count(device, "reverts");
    device.folder()->ask(&Request::revert);
  }
}

}  // namespace driftless::sim

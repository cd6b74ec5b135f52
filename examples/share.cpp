// Shares a directory and prints a ticket for it. Each line of input then names a file that a peer
// has replaced or deleted, and that is to come back from the trash.
#include <driftless/folders.h>

#include <filesystem>
#include <iostream>

int main(int argc, char** argv) try {
  using namespace driftless;
  if (argc != 4) {
    std::cerr << "Usage: share_cpp NODE_DIRECTORY HOST:PORT FOLDER\n";
    return 2;
  }
  const auto node = Node::open(std::filesystem::absolute(argv[1]), {.listen = argv[2]});
  Folders folders(*node);
  const SpaceId space = folders.share({std::filesystem::absolute(argv[3])}).space.id;
  std::cout << node->invite(space, Access::write).ticket << '\n' << std::flush;

  for (std::string key; std::getline(std::cin, key);) {
    try {
      folders.wait(space);
      std::cout << "Restored " << folders.restore(space, key).size() << " files.\n" << std::flush;
    } catch (const Error& error) {
      std::cerr << error.what() << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

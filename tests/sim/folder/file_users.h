#pragma once

#include <list>
#include <optional>
#include <string>

#include "sim/folder/setting.h"

namespace driftless::sim {

/// The people and programs that change the files in the folders. They use few names, so that they
/// get in one another's way.
class FileUsers {
 public:
  explicit FileUsers(Setting& setting)
      : setting_(setting), dice_(setting.dice), features_(setting.features) {}

  void act(Device& device);
  /// Does something to this key, or to a directory above it.
  void act_on(Device& device, const std::string& key);
  /// Fills a new device's volume with the files of a listing.
  void copy_tree(Device& device, const Listing& listing);
  void close_files(Device& device);
  /// Closes all files, and saves anew the ignore files that cannot be read.
  void finish(Device& device);

 private:
  using Place = Volume::Place;
  struct OpenFile {
    Device* device = nullptr;
    std::string key;
    InodePtr inode;
    std::uint64_t mount = 0;  ///< A power cut ends the program.
    bool mapped = false;
    bool written = false;
    bool closed = false;
  };

  std::string any_directory();
  std::string any_key();
  std::optional<std::string> existing_key(const Device& device);
  Data new_data(const InodePtr& old);
  Data new_rules();

  void save(Device& device, const std::string& key, const Data& data);
  void save_in_place(Device& device, const std::string& key, const Data& data);
  void save_unheard(Device& device, const std::string& key);
  void keep_appending(Device& device, const std::string& key);
  void edit_rules(Device& device, const std::string& key);
  void rename(Device& device, const std::string& from, const std::string& to);
  void remove(Device& device, const std::string& key);
  void link(Device& device, const std::string& key);
  void change_attributes(Device& device, const std::string& key);

  OpenFile& open(Device& device, const Place& place, const std::string& key);
  void keep_open(Device& device, const std::string& key);
  void write(OpenFile& file, Data data);
  void close(OpenFile& file);

  Setting& setting_;
  Dice& dice_;
  const Features& features_;
  std::list<OpenFile> open_files_;
  bool finished_ = false;
  int logs_left_ = 1;
  int large_files_left_ = 6;  ///< Each costs as much time as the rest of a short run.
};

}  // namespace driftless::sim

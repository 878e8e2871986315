// A checkout's files, and a temporary copy in which edits are tried before any is saved.
#pragma once

#include <csignal>
#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/json.h"
#include "gitops/yaml_tree.h"

namespace vpa::gitops {

inline constexpr size_t kMaxFileBytes = size_t{32} << 20;
inline constexpr size_t kMaxFiles = 500'000;
inline constexpr int kMaxFolderDepth = 64;
inline constexpr size_t kMaxCopiedBytes = size_t{2} << 30;

// See AddToPatch.
struct Edit {
  std::string file;
  Path path;
  Json value;
};

// All paths here are absolute.
std::string Parent(const std::string& path);
std::string BaseName(const std::string& path);
bool IsUnder(std::string_view path, std::string_view folder);
bool IsFolder(const std::string& path);
// `relative` from `folder`, with links resolved; empty if there is no such file.
std::string Resolve(const std::string& folder, const std::string& relative);

// While it lives, SIGINT, SIGTERM and SIGHUP wait, so that they find nothing half done. They make
// Run and Save fail as Cancelled. For a process with one thread.
class Workspace {
 public:
  static absl::StatusOr<std::unique_ptr<Workspace>> Open(const std::string& directory);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // The top of the git repository, or else the directory.
  const std::string& root() const { return root_; }
  // The YAML and JSON files under the root, sorted. Links are not followed.
  const std::vector<std::string>& files() const { return files_; }
  // Whether it is in the directory, and not reached through a link.
  bool Writable(const std::string& path) const;
  // Relative to the directory.
  std::string Show(const std::string& path) const;
  // Records why a file or folder in the directory was left out.
  void Skip(const std::string& path, const absl::Status& why);
  const std::map<std::string, std::string>& skipped() const { return skipped_; }

  // The documents in a file, as last tried. They stay in memory until Forget.
  absl::StatusOr<Tree> Read(const std::string& path);
  void Forget(const std::string& path) { loaded_.erase(path); }

  // Makes the copy differ from the checkout by these edits alone, which may create files.
  absl::Status Try(std::span<const Edit> edits);
  // Marks the files as last tried to be saved.
  void Keep();
  // Replaces all of those files or none, and returns their paths.
  absl::StatusOr<std::vector<std::string>> Save();

  // Puts a file or a whole folder into the copy, once.
  absl::Status Copy(const std::string& path);
  // Makes `link` lead to `target` in the copy, unless something is there.
  void Link(const std::string& link, const std::string& target);
  std::string InCopy(const std::string& path) const { return temporary_ + "/copy" + path; }
  // Writes a temporary file and returns its path.
  absl::StatusOr<std::string> WriteTemporary(std::string_view name, std::string_view text);
  // A program's output. A failure quotes what it complained of; NotFound if it is not installed.
  absl::StatusOr<std::string> Run(const std::string& command, std::vector<std::string> args);

 private:
  struct File {
    bool exists = true;
    std::string text;
    Tree tree;
  };

  Workspace() = default;
  absl::Status List();
  absl::StatusOr<const File*> Load(const std::string& path);
  absl::Status CheckSignals() const;

  std::string directory_, root_, temporary_;
  sigset_t held_ = {}, old_mask_ = {};
  std::vector<std::string> files_;
  std::map<std::string, std::string> skipped_;
  std::map<std::string, File> loaded_, tried_;
  std::map<std::string, std::string> kept_;
  std::map<std::string, absl::Status> copied_;
  size_t copied_bytes_ = 0;
};

}  // namespace vpa::gitops

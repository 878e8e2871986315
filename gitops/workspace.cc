#include "gitops/workspace.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"
#include "gitops/replace_files.h"
#include "gitops/yaml_edit.h"
#include "net/subprocess.h"

namespace vpa::gitops {
namespace {

namespace fs = std::filesystem;

constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP};

absl::Status Write(const std::string& path, std::string_view text) {
  std::error_code ignored;
  fs::create_directories(Parent(path), ignored);
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  return file ? absl::OkStatus()
              : absl::ErrnoToStatus(errno != 0 ? errno : EIO, "cannot write " + Printable(path));
}

absl::StatusOr<std::vector<fs::directory_entry>> Children(const std::string& folder) {
  std::vector<fs::directory_entry> children;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (it->path().filename() != ".git") children.push_back(*it);
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot list it");
  return children;
}

}  // namespace

std::string Parent(const std::string& path) { return fs::path(path).parent_path(); }
std::string BaseName(const std::string& path) { return fs::path(path).filename(); }

bool IsUnder(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::string Resolve(const std::string& folder, const std::string& relative) {
  std::error_code ignored;
  return fs::canonical(fs::path(folder) / relative, ignored);
}

absl::StatusOr<std::unique_ptr<Workspace>> Workspace::Open(const std::string& directory) {
  std::unique_ptr<Workspace> self(new Workspace);
  sigemptyset(&self->held_);
  for (const int signal : kSignals) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&self->held_, signal);
  }
  pthread_sigmask(SIG_BLOCK, &self->held_, &self->old_mask_);

  self->directory_ = directory.empty() ? "" : Resolve(".", directory);
  if (!IsFolder(self->directory_)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quoted(directory, 200), " is not a directory; name one in your checkout"));
  }
  std::string& root = self->root_ = self->directory_;
  while (root != "/" && Resolve(root, ".git").empty()) root = Parent(root);
  if (root == "/" || (root != self->directory_ && !self->List().ok())) root = self->directory_;
  if (root == self->directory_) RETURN_IF_ERROR(self->List());

  const char* parent = std::getenv("TMPDIR");
  std::string name =
      Resolve(".", parent != nullptr && IsFolder(parent) ? parent : "/tmp") + "/snug-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    return absl::ErrnoToStatus(errno, "cannot make a temporary folder; set TMPDIR");
  self->temporary_ = name;
  return self;
}

Workspace::~Workspace() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove_all(temporary_, ignored);
  pthread_sigmask(SIG_SETMASK, &old_mask_, nullptr);
}

absl::Status Workspace::CheckSignals() const {
  sigset_t pending;
  sigpending(&pending);
  const auto came = [&](int signal) {
    return sigismember(&pending, signal) == 1 && sigismember(&held_, signal) == 1;
  };
  return std::ranges::any_of(kSignals, came) ? absl::CancelledError("interrupted")
                                             : absl::OkStatus();
}

absl::Status Workspace::List() {
  files_.clear();
  size_t count = 0;
  for (std::vector<std::pair<std::string, int>> folders = {{root_, 0}}; !folders.empty();) {
    RETURN_IF_ERROR(CheckSignals());
    const auto [folder, depth] = std::move(folders.back());
    folders.pop_back();
    auto children = Children(folder);
    if (depth > kMaxFolderDepth) children = absl::OutOfRangeError("it is nested too deeply");
    if (!children.ok()) {
      Skip(folder, children.status());
      continue;
    }
    count += children->size();
    if (count > kMaxFiles) {
      return absl::ResourceExhaustedError(
          absl::StrCat(Printable(root_), " has over ", kMaxFiles, " files; name a folder in it"));
    }
    for (const fs::directory_entry& child : *children) {
      std::error_code ignored;
      const fs::path& path = child.path();
      const std::string extension = absl::AsciiStrToLower(path.extension().string());
      const bool data = extension == ".yaml" || extension == ".yml" || extension == ".json" ||
                        path.filename() == "Kustomization";
      if (child.is_symlink(ignored)) {
        if ((data || IsFolder(path)) && !IsUnder(Resolve("/", path), directory_)) {
          Skip(path, absl::OutOfRangeError("it is a link that leads outside the directory"));
        }
      } else if (child.is_directory(ignored)) {
        if (path.filename() != "node_modules") folders.emplace_back(path, depth + 1);
      } else if (data && child.is_regular_file(ignored)) {
        files_.push_back(path);
      }
    }
  }
  std::ranges::sort(files_);
  return absl::OkStatus();
}

bool Workspace::Writable(const std::string& path) const {
  std::error_code error;
  return IsUnder(path, directory_) && !fs::is_symlink(path, error) &&
         fs::weakly_canonical(path, error) == path;
}

std::string Workspace::Show(const std::string& path) const {
  return fs::path(path).lexically_relative(directory_);
}

void Workspace::Skip(const std::string& path, const absl::Status& why) {
  if (IsUnder(path, directory_)) skipped_.emplace(Show(path), why.message());
}

absl::StatusOr<const Workspace::File*> Workspace::Load(const std::string& path) {
  if (const auto found = loaded_.find(path); found != loaded_.end()) return &found->second;
  RETURN_IF_ERROR(CheckSignals());
  std::error_code ignored;
  File file = {.exists = fs::exists(path, ignored)};
  if (file.exists) {
    if (!fs::is_regular_file(path, ignored)) return absl::InvalidArgumentError("it is not a file");
    ASSIGN_OR_RETURN(file.text, ReadFile(path, kMaxFileBytes));
  }
  ASSIGN_OR_RETURN(file.tree, ParseYaml(file.text));
  return &(loaded_[path] = std::move(file));
}

absl::StatusOr<Tree> Workspace::Read(const std::string& path) {
  if (const auto found = tried_.find(path); found != tried_.end()) return found->second.tree;
  ASSIGN_OR_RETURN(const File* file, Load(path));
  return file->tree;
}

absl::Status Workspace::Try(std::span<const Edit> edits) {
  for (const auto& [path, ignored] : std::exchange(tried_, {})) {
    const File& file = loaded_.at(path);
    if (file.exists) RETURN_IF_ERROR(Write(InCopy(path), file.text));
    if (!file.exists) unlink(InCopy(path).c_str());
  }
  RETURN_IF_ERROR(CheckSignals());
  std::map<std::string, Json> patches;
  for (const Edit& edit : edits)
    RETURN_IF_ERROR(AddToPatch(patches[edit.file], edit.path, edit.value));
  for (const auto& [path, patch] : patches) {
    if (!Writable(path))
      return absl::FailedPreconditionError(Show(path) + " is outside the directory");
    ASSIGN_OR_RETURN(const File* file, Load(path));
    absl::StatusOr<std::string> text = EditYaml(file->text, *file->tree, patch);
    RETURN_IF_ERROR(WithContext(Show(path), text.status()));
    ASSIGN_OR_RETURN(Tree tree, ParseYaml(*text));
    copied_.emplace(path, absl::OkStatus());
    const File& tried = tried_[path] = {.text = *std::move(text), .tree = std::move(tree)};
    RETURN_IF_ERROR(Write(InCopy(path), tried.text));
  }
  return absl::OkStatus();
}

void Workspace::Keep() {
  for (const auto& [path, file] : tried_) kept_[path] = file.text;
}

absl::StatusOr<std::vector<std::string>> Workspace::Save() {
  RETURN_IF_ERROR(CheckSignals());
  std::vector<Replacement> replacements;
  std::vector<std::string> paths;
  for (const auto& [path, text] : kept_) {
    const File& old = loaded_.at(path);
    if (text == old.text) continue;
    if (!Writable(path))
      return absl::AbortedError(Printable(path) + " became a link; run this again");
    replacements.push_back(
        {path, old.exists ? std::optional<std::string_view>(old.text) : std::nullopt, text});
    paths.push_back(path);
  }
  RETURN_IF_ERROR(ReplaceFiles(replacements));
  return paths;
}

void Workspace::Link(const std::string& link, const std::string& target) {
  std::error_code ignored;
  fs::create_directories(Parent(InCopy(link)), ignored);
  fs::create_symlink(InCopy(target), InCopy(link), ignored);
}

// NOLINTNEXTLINE(misc-no-recursion): each path is visited once.
absl::Status Workspace::Copy(const std::string& path) {
  const auto [known, fresh] = copied_.emplace(path, absl::OkStatus());
  if (!fresh) return known->second;
  // NOLINTNEXTLINE(misc-no-recursion)
  return known->second = [&]() -> absl::Status {
    if (copied_.size() > kMaxFiles || copied_bytes_ > kMaxCopiedBytes) {
      return absl::ResourceExhaustedError(
          "there is too much to copy for rendering; name a smaller folder");
    }
    std::error_code ignored;
    if (fs::is_symlink(path, ignored)) {
      const std::string target = Resolve("/", path);
      if (target.empty()) return absl::OkStatus();
      if (IsUnder(path, target))
        return absl::InvalidArgumentError(Show(path) + " is a link to a folder above it");
      Link(path, target);
      return Copy(target);
    }
    if (IsFolder(path)) {
      ASSIGN_OR_RETURN(const auto children, Children(path));
      for (const fs::directory_entry& child : children) {
        if (child.path() != temporary_) RETURN_IF_ERROR(Copy(child.path()));
      }
      return absl::OkStatus();
    }
    if (!fs::is_regular_file(path, ignored)) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
    copied_bytes_ += text.size();
    return Write(InCopy(path), text);
  }();
}

absl::StatusOr<std::string> Workspace::WriteTemporary(std::string_view name,
                                                      std::string_view text) {
  std::string path = absl::StrCat(temporary_, "/", name);
  RETURN_IF_ERROR(Write(path, text));
  return path;
}

absl::StatusOr<std::string> Workspace::Run(const std::string& command,
                                           std::vector<std::string> args) {
  RETURN_IF_ERROR(CheckSignals());
  // With no kubeconfig and no protocol for git, neither a cluster nor a remote base is reached.
  const net::Program program = {command,
                                std::move(args),
                                {"KUBECONFIG=/dev/null", "GIT_ALLOW_PROTOCOL=none"},
                                absl::Minutes(5),
                                8 * kMaxFileBytes};
  ASSIGN_OR_RETURN(const std::string log, WriteTemporary("errors", ""));
  net::EventLoop loop;
  const int signals = signalfd(-1, &held_, SFD_CLOEXEC);
  absl::StatusOr<std::string> output = absl::CancelledError("interrupted");
  {
    const net::Pending watching = loop.WhenReady(signals, POLLIN, [&](int) { loop.Stop(); });
    // The child takes our standard error as it starts, and a failed trial is not for the user to
    // see.
    const int ours = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3),
              theirs = open(log.c_str(), O_WRONLY | O_CLOEXEC);
    const bool redirect = ours >= 0 && theirs >= 0;
    if (redirect) dup2(theirs, STDERR_FILENO);
    const net::Pending running =
        net::RunProgram(loop, program, [&](absl::StatusOr<std::string> result) {
          output = std::move(result);
          loop.Stop();
        });
    if (redirect) dup2(ours, STDERR_FILENO);
    if (ours >= 0) close(ours);
    if (theirs >= 0) close(theirs);
    loop.Run();
  }
  close(signals);
  if (output.ok()) return output;
  if (absl::IsNotFound(output.status()))
    return absl::NotFoundError(command + " is not on PATH; install it");
  const std::string errors =
      absl::StrReplaceAll(ReadFile(log, kMaxFileBytes).value_or(""), {{InCopy(""), ""}});
  const size_t start = errors.find("rror: ");
  const std::string words =
      absl::StrJoin(absl::StrSplit(errors.substr(start == std::string::npos ? 0 : start + 6, 300),
                                   absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()),
                    " ");
  return absl::UnknownError(
      absl::StrCat(command, " failed: ", words.empty() ? output.status().message() : words));
}

}  // namespace vpa::gitops

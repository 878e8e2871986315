#include "gitops/replace_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <tuple>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"

namespace vpa::gitops {
namespace {

absl::Status Failure(const std::string& path) {
  return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", Printable(path)));
}

// Writes `text` to a new file beside `path`, with the same mode, and adds its name to `staged`.
absl::Status Stage(const std::string& path, std::string_view text,
                   std::vector<std::string>& staged) {
  const std::string name = std::filesystem::path(path).replace_filename(
      absl::StrCat(".snug-", absl::Hex(absl::GetCurrentTimeNanos()), "-", staged.size()));
  const int file = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (file < 0) return Failure(path);
  staged.push_back(name);
  const absl::Cleanup closer = [file] { close(file); };
  if (struct stat old = {}; stat(path.c_str(), &old) == 0) {
    std::ignore = fchown(file, old.st_uid, old.st_gid);  // where we may
    if (fchmod(file, old.st_mode & 07777) != 0) return Failure(path);
  }
  while (!text.empty()) {
    const ssize_t count = write(file, text.data(), text.size());
    if (count < 0) return Failure(path);
    text.remove_prefix(static_cast<size_t>(count));
  }
  return fsync(file) == 0 ? absl::OkStatus() : Failure(path);
}

bool IsUnchanged(const Replacement& file) {
  if (struct stat ignored = {}; !file.before) return lstat(file.path.c_str(), &ignored) != 0;
  const absl::StatusOr<std::string> text = ReadFile(file.path, file.before->size() + 1);
  return text.ok() && *text == *file.before;
}

}  // namespace

absl::Status ReplaceFiles(std::span<const Replacement> files) {
  // The new text of each file, then the old, so that going back needs no free space.
  std::vector<std::string> staged;
  const absl::Cleanup remover = [&] {
    for (const std::string& name : staged) unlink(name.c_str());
  };
  for (const Replacement& file : files) {
    RETURN_IF_ERROR(Stage(file.path, file.after, staged));
    RETURN_IF_ERROR(Stage(file.path, file.before.value_or(""), staged));
  }
  for (const Replacement& file : files) {
    if (!IsUnchanged(file)) {
      return absl::AbortedError(
          absl::StrCat(Printable(file.path), " changed meanwhile; run this again"));
    }
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (rename(staged[2 * i].c_str(), files[i].path.c_str()) == 0) continue;
    absl::Status failure = Failure(files[i].path);
    while (i-- > 0) {
      const char* path = files[i].path.c_str();
      std::ignore = files[i].before ? rename(staged[2 * i + 1].c_str(), path) : unlink(path);
    }
    return failure;
  }
  return absl::OkStatus();
}

}  // namespace vpa::gitops

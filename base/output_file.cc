#include "base/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace vpa {

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& path) {
  std::unique_ptr<OutputFile> file(new OutputFile(path));
  if (absl::Status status = file->Open(); !status.ok()) return status;
  return file;
}

absl::Status OutputFile::Open() {
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (path_ == "-" || path_ == "/dev/stdout") {
    descriptor_ = dup(STDOUT_FILENO);
  } else if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    std::error_code error;
    const std::filesystem::path target =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path_, error), error);
    if (error) return Failure(error.value());
    target_ = target;
    temporary_ = absl::StrCat(target_, ".", absl::Hex(absl::GetCurrentTimeNanos()), ".tmp");
    if (access("/proc/self/fd", X_OK) == 0) {
      descriptor_ = open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    }
    nameless_ = descriptor_ >= 0;
    if (!nameless_) {
      descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    }
    if (exists && descriptor_ >= 0) fchmod(descriptor_, old.st_mode & 0777);
  }
  if (descriptor_ < 0) return Failure(errno);
  stream_ = gzdopen(dup(descriptor_), path_.ends_with(".gz") ? "wb4" : "wbT");
  if (stream_ == nullptr) return Failure(errno);
  gzbuffer(stream_, 1 << 17);
  return absl::OkStatus();
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) gzclose(stream_);
  if (descriptor_ < 0) return;
  close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::Write(std::string_view bytes) {
  if (error_ == 0 && gzfwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) {
    error_ = errno != 0 ? errno : EIO;
  }
}

absl::Status OutputFile::Commit() {
  if (error_ != 0) return Failure(error_);
  if (gzclose(std::exchange(stream_, nullptr)) != Z_OK) return Failure(errno != 0 ? errno : EIO);
  if (target_.empty()) return absl::OkStatus();
  if (fsync(descriptor_) != 0) return Failure(errno);
  if (nameless_ && linkat(AT_FDCWD, absl::StrCat("/proc/self/fd/", descriptor_).c_str(), AT_FDCWD,
                          temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    return Failure(errno);
  }
  if (rename(temporary_.c_str(), target_.c_str()) != 0) return Failure(errno);
  temporary_.clear();
  return absl::OkStatus();
}

absl::Status OutputFile::Failure(int error) const {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot write ", Printable(path_)));
}

}  // namespace vpa

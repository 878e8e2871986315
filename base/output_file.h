// A file that appears whole or not at all.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace vpa {

// Until Commit, a file that was at the path stays as it was. Pipes and devices, and "-" for
// standard output, are written directly. A name that ends in ".gz" is compressed.
class OutputFile {
 public:
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Buffered. Commit reports a failure.
  void Write(std::string_view bytes);
  // Call it once.
  absl::Status Commit();

 private:
  explicit OutputFile(std::string path) : path_(std::move(path)) {}
  absl::Status Open();
  absl::Status Failure(int error) const;

  std::string path_;
  std::string target_;     // the path with links resolved; empty if written directly
  std::string temporary_;  // beside the target
  bool nameless_ = false;  // the temporary name is not yet taken, so a kill leaves nothing behind
  int descriptor_ = -1;
  gzFile_s* stream_ = nullptr;
  int error_ = 0;
};

}  // namespace vpa

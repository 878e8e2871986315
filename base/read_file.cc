#include "base/read_file.h"

#include <array>
#include <cerrno>
#include <cstdio>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace vpa {

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  const std::string context = absl::StrCat("cannot read ", path);
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return absl::ErrnoToStatus(errno, context);
  const absl::Cleanup closer = [file] { std::fclose(file); };
  std::string text;
  std::array<char, 16384> block;
  while (std::feof(file) == 0) {
    const size_t count = std::fread(block.data(), 1, block.size(), file);
    if (std::ferror(file) != 0) return absl::ErrnoToStatus(errno, context);
    text.append(block.data(), count);
    if (text.size() > max_bytes) {
      return absl::InvalidArgumentError(
          absl::StrCat(context, ": it is larger than the limit of ", max_bytes, " bytes"));
    }
  }
  return text;
}

}  // namespace vpa

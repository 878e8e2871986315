#include "cli/text_file.h"

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "usage/text_input.h"

namespace vpa::cli {

absl::StatusOr<std::string> ReadTextFile(const std::string& path, size_t most_bytes,
                                         std::string_view advice) {
  ASSIGN_OR_RETURN(const auto input, usage::TextInput::Open(path));
  std::string text;
  while (text.size() <= most_bytes) {
    const absl::StatusOr<bool> more = input->Read(text);
    // The reader's own advice is for traces.
    if (absl::IsInvalidArgument(more.status()))
      return absl::InvalidArgumentError(absl::StrCat("it is not text; ", advice));
    RETURN_IF_ERROR(more.status());
    if (!*more) return text;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("it is larger than ", most_bytes >> 20, " MiB; ", advice));
}

}  // namespace vpa::cli

// Replaces several files together.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace vpa::gitops {

struct Replacement {
  std::string path;
  std::optional<std::string_view> before;  // none for a new file
  std::string_view after;
};

// All or none, keeping modes. Fails if a file is no longer as `before` says.
// Each file is replaced atomically, but SIGKILL or a power cut can fall between two of them.
absl::Status ReplaceFiles(std::span<const Replacement> files);

}  // namespace vpa::gitops

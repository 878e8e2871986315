// `-o json` and `-o yaml`, from one JSON document.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace vpa::cli {

// Block style, in the same order. A string that any YAML version could take for something else is
// quoted.
absl::StatusOr<std::string> JsonToYaml(std::string_view json);

inline bool IsDataFormat(std::string_view format) { return format == "json" || format == "yaml"; }

// Writes `json` to standard output: as YAML if `format` is "yaml", and else as one line.
absl::Status PrintData(std::string_view format, std::string_view json);

}  // namespace vpa::cli

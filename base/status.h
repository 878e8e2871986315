// Helpers for passing an absl::Status up the stack.
#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace vpa {

// `status` with "<context>: " before its message. Keeps the code and payloads; OK stays OK.
inline absl::Status WithContext(std::string_view context, const absl::Status& status) {
  if (status.ok()) return status;
  absl::Status result(status.code(), absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload(
      [&](std::string_view url, const absl::Cord& payload) { result.SetPayload(url, payload); });
  return result;
}

}  // namespace vpa

#define RETURN_IF_ERROR(expression)                                                  \
  do {                                                                               \
    if (absl::Status vpa_status = (expression); !vpa_status.ok()) return vpa_status; \
  } while (false)

// ASSIGN_OR_RETURN(const int n, Parse(text));
#define ASSIGN_OR_RETURN(target, expression) \
  VPA_ASSIGN_OR_RETURN(VPA_CONCAT(vpa_result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define VPA_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                            \
  if (!result.ok()) return std::move(result).status();   \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define VPA_CONCAT(a, b) VPA_CONCAT_EXPANDED(a, b)
#define VPA_CONCAT_EXPANDED(a, b) a##b

// Logs a lasting failure once, with its fix, and once more when it is over.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace vpa::kube {

class FailureLog {
 public:
  // An empty `ns` means every namespace.
  FailureLog(std::string_view api_version, std::string_view resource, std::string_view ns);

  // Silent if a failure with this code was logged since the last recovery. `verb` is RBAC's.
  void Failed(std::string_view verb, const absl::Status& status);
  // Silent unless a failure was logged.
  void Recovered();

 private:
  std::string Advice(std::string_view verb, absl::StatusCode code) const;

  std::string api_version_;
  std::string resource_;
  std::string ns_;
  std::vector<absl::StatusCode> logged_;
};

}  // namespace vpa::kube

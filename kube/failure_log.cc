#include "kube/failure_log.h"

#include "absl/algorithm/container.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "kube/path.h"

namespace vpa::kube {

FailureLog::FailureLog(std::string_view api_version, std::string_view resource, std::string_view ns)
    : api_version_(api_version), resource_(resource), ns_(ns) {}

void FailureLog::Failed(std::string_view verb, const absl::Status& status) {
  if (absl::c_linear_search(logged_, status.code())) return;
  logged_.push_back(status.code());
  LOG(WARNING) << "Cannot " << verb << " " << resource_ << ": "
               << absl::StripSuffix(status.message(), ".") << ". " << Advice(verb, status.code())
               << "; retrying meanwhile";
}

void FailureLog::Recovered() {
  if (logged_.empty()) return;
  logged_.clear();
  LOG(INFO) << "Access to " << resource_ << " has recovered";
}

std::string FailureLog::Advice(std::string_view verb, absl::StatusCode code) const {
  switch (code) {
    case absl::StatusCode::kNotFound:
      if (verb == "create") return absl::StrCat("Create the namespace ", ns_);
      return absl::StrFormat("Install the CustomResourceDefinition or API that serves %s in %s",
                             resource_, api_version_);
    case absl::StatusCode::kPermissionDenied:
      return absl::StrFormat(R"(Grant the verb "%s" on "%s" in API group "%s" %s)", verb, resource_,
                             GroupOf(api_version_),
                             ns_.empty() ? "with a ClusterRole" : "in namespace " + ns_);
    case absl::StatusCode::kUnauthenticated:
      return "Check the token, client certificate or exec plugin";
    case absl::StatusCode::kResourceExhausted:
      return "The API server is shedding load: check its priority and fairness settings";
    case absl::StatusCode::kDataLoss:
      return "Check any proxy in front of the API server";
    default:
      return "Check the API server and the network";
  }
}

}  // namespace vpa::kube

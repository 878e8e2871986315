// What the API tells of one workload.
#pragma once

#include <cstdint>
#include <string>

#include "explain/explanation.h"

namespace vpa::api {

// The recommender keeps no CPU requests, so current requests are not here: read them from the pods.
struct Report {
  std::string ns;
  std::string name;  // the VPA's, or that of an ingested workload
  // From the VPA; empty in standalone mode.
  std::string target_kind;
  std::string target_name;
  std::string update_mode;
  int32_t pods = 0;
  explain::Explanation explanation;
};

}  // namespace vpa::api

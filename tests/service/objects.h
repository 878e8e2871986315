// API objects as JSON text, for FakeApiServer::Put.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "model/resource.h"

namespace vpa::recommender {

inline constexpr std::string_view kShop = "shop";  // the namespace, where none is given

std::string Timestamp(absl::Time time);

// Selects the pods with the label app=<name>.
std::string DeploymentJson(std::string_view name);
// Targets the Deployment of that name.
std::string VpaJson(std::string_view name, std::string_view recommender = "default");

// Its one container requests 100m and 2Gi, which is also its memory limit.
struct PodSpec {
  std::string_view app;
  int index = 0;  // the name is <app>-<index>
  std::string_view ns = kShop;
  std::string_view container = "app";
  bool unschedulable = false;  // and so Pending
  std::optional<absl::Time> oom_killed;
};
std::string PodJson(const PodSpec& pod);

// Ready, with 64Gi to allocate.
std::string NodeJson(std::string_view name, model::Amount millicores);

// As upstream writes one for the container "app": 1,000 samples from before the test's start, with
// many memory peaks of 4Gi.
std::string CheckpointJson(std::string_view name, std::string_view vpa,
                           std::string_view version = "v3");

}  // namespace vpa::recommender

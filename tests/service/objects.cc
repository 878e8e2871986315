#include "tests/service/objects.h"

#include "absl/strings/str_format.h"
#include "tests/model/fixture.h"

namespace vpa::recommender {

std::string Timestamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string DeploymentJson(std::string_view name) {
  return absl::StrFormat(R"({"metadata":{"namespace":"%s","name":"%s"},
      "spec":{"selector":{"matchLabels":{"app":"%s"}}}})",
                         kShop, name, name);
}

std::string VpaJson(std::string_view name, std::string_view recommender) {
  return absl::StrFormat(R"({"metadata":{"namespace":"%s","name":"%s"},
      "spec":{"targetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"%s"},
      "recommenders":[{"name":"%s"}]}})",
                         kShop, name, name, recommender);
}

std::string PodJson(const PodSpec& pod) {
  std::string status = R"({"phase":"Running"})";
  if (pod.unschedulable) {
    status = R"({"phase":"Pending",
        "conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]})";
  } else if (pod.oom_killed) {
    status = absl::StrFormat(R"({"phase":"Running","containerStatuses":[{"name":"%s",
        "state":{"running":{}},
        "lastState":{"terminated":{"reason":"OOMKilled","finishedAt":"%s"}}}]})",
                             pod.container, Timestamp(*pod.oom_killed));
  }
  return absl::StrFormat(R"({"metadata":{"namespace":"%s","name":"%s-%d","labels":{"app":"%s"}},
      "spec":{"containers":[{"name":"%s",
      "resources":{"requests":{"cpu":"100m","memory":"2Gi"},"limits":{"memory":"2Gi"}}}]},
      "status":%s})",
                         pod.ns, pod.app, pod.index, pod.app, pod.container, status);
}

std::string NodeJson(std::string_view name, model::Amount millicores) {
  return absl::StrFormat(R"({"metadata":{"name":"%s"},
      "status":{"allocatable":{"cpu":"%dm","memory":"64Gi","pods":"110"},
      "conditions":[{"type":"Ready","status":"True"}]}})",
                         name, millicores);
}

std::string CheckpointJson(std::string_view name, std::string_view vpa, std::string_view version) {
  // Bucket 63 is floor(log(1 + 4Gi / 2e8) / log(1.05)).
  return absl::StrFormat(R"({"metadata":{"namespace":"%1$s","name":"%2$s"},
      "spec":{"vpaObjectName":"%3$s","containerName":"app"},
      "status":{"version":"%4$s","lastUpdateTime":"%6$s","totalSamplesCount":1000,
      "firstSampleStart":"%5$s","lastSampleStart":"%6$s",
      "cpuHistogram":{"referenceTimestamp":"%6$s","totalWeight":100,"bucketWeights":{"25":10000}},
      "memoryHistogram":{"referenceTimestamp":"%6$s","totalWeight":100,
      "bucketWeights":{"63":10000}}}})",
                         kShop, name, vpa, version, Timestamp(model::Hour(-48)),
                         Timestamp(model::Hour(-2)));
}

}  // namespace vpa::recommender

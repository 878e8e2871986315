// Any bytes can be read as a pod, an event or a VPA, and what is accepted can be put to use.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/log/check.h"
#include "policy/recommend.h"
#include "recommender/cluster/namespace.h"
#include "recommender/objects/eviction.h"
#include "recommender/objects/pod_object.h"
#include "recommender/objects/vpa_object.h"
#include "recommender/objects/vpa_status.h"

namespace vpa::recommender {
namespace {

constexpr absl::Time kNow = absl::FromUnixSeconds(1'735'689'600);

void Use(kube::Value object) {
  const Options options;
  Namespace ns("shop", options);
  Vpa& vpa = ns.AddVpa("all");
  ns.SetSelector(vpa, kube::Selector());
  ns.Relink();
  if (absl::StatusOr<VpaSpec> spec = ReadVpaSpec(object, options.model.memory); spec.ok()) {
    vpa.settings = std::move(spec->settings);
    vpa.workload.SetOverrides(std::move(spec->overrides));
  }
  policy::Prepare(vpa.workload, vpa.settings, options.policy);

  TrackedPod& known =
      ns.UpdatePod({.name = "known", .pod_template = {.containers = {"app"}}}, kNow);
  known.AddSample("app", kNow, {500, 1 << 30}, kNow);
  if (const absl::StatusOr<Eviction> eviction = ReadEviction(object); eviction.ok()) {
    for (const ReportedKill& report : eviction->kills) known.AddKill("app", report.kill, kNow);
  }
  if (const absl::StatusOr<PodObject> read = ReadPod(object, kNow); read.ok()) {
    CHECK_EQ(read->requests.size(), read->pod_template.containers.size());
    TrackedPod& pod = ns.UpdatePod(*read, kNow);
    for (const ReportedKill& report : read->kills) {
      pod.AddKill(report.container, report.kill, kNow);
      CHECK(pod.AddKill(report.container, report.kill, kNow) != model::Outcome::kCounted);
    }
  }

  const policy::Recommendation recommendation =
      policy::Recommend(vpa.workload, vpa.settings, options.policy);
  const VpaStatus stored = VpaStatus::Read(object.Get("status"));
  const VpaStatus wanted = ComposeStatus(recommendation, {}, stored.conditions, kNow);
  Compare(stored, wanted, options.status_tolerance);
  CHECK_OK(kube::Document().Parse(kube::Encoding::kJson, StatusPatch(wanted, recommendation)));

  ns.RemoveVpa(vpa, kNow);
  for (const auto& pod : ns.pods()) CHECK(pod->group->vpas.empty());
}

void Check(std::string_view input) {
  kube::Document document;
  for (const auto encoding : {kube::Encoding::kJson, kube::Encoding::kProtobuf}) {
    if (const auto object = document.Parse(encoding, input); object.ok()) Use(*object);
  }
}

}  // namespace
}  // namespace vpa::recommender

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::recommender::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}

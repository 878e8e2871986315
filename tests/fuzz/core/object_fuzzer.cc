// Any bytes can be read as a pod, an event, a VPA or an HPA, and what is accepted can be put to
// use.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/log/check.h"
#include "engine/advice.h"
#include "hpa/object.h"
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
  vpa.workload().Configure(ReadSettings(object, options.engine.model.memory));
  const hpa::Object scaler = hpa::Object::Read(object);
  vpa.workload().SetScaling({scaler.hpa});
  const hpa::Resize resize = {"app", {500, 1 << 30}, {200, 1 << 29}};
  CHECK_GE(React(*scaler.hpa, 3, scaler.utilization, {&resize, 1}), 1);

  TrackedPod& known =
      ns.UpdatePod({.name = "known", .pod_template = {.containers = {{"app"}}}}, kNow);
  known.AddSample("app", kNow, model::Observation::Of({500, 1 << 30}), kNow);
  if (const absl::StatusOr<Eviction> eviction = ReadEviction(object); eviction.ok()) {
    for (const ReportedKill& report : eviction->kills) known.AddKill("app", report.kill, kNow);
  }
  if (absl::StatusOr<PodObject> read = ReadPod(kube::PodView::Read(object), kNow); read.ok()) {
    for (const std::string& name : read->pod_template.containers.names) {
      const model::Heap& heap = read->size.Find(name)->heap;
      CHECK(heap.bytes >= 0 && heap.share >= 0 && heap.share <= 1);
    }
    TrackedPod& pod = ns.UpdatePod(*read, kNow);
    for (const ReportedKill& report : read->kills) {
      pod.AddKill(report.container, report.kill, kNow);
      CHECK(pod.AddKill(report.container, report.kill, kNow) != model::Outcome::kCounted);
    }
  }

  const engine::Advice recommendation = vpa.workload().Advise();
  const VpaStatus stored = ReadVpa(object).status;
  const VpaStatus wanted = ComposeStatus(recommendation, {}, stored, kNow);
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

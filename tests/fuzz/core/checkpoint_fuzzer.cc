// A checkpoint that is accepted can be used, and what is then saved can be read again.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "checkpoint/format.h"
#include "engine/workload.h"
#include "kube/object_meta.h"

namespace vpa::checkpoint {
namespace {

void Check(std::string_view input) {
  kube::Document document;
  const absl::StatusOr<kube::Value> object = document.Parse(kube::Encoding::kJson, input);
  if (!object.ok()) return;
  const absl::Time now = absl::FromUnixSeconds(1'735'783'200);  // the day after the seeds begin
  const engine::Options options;
  const absl::StatusOr<Decoded> decoded =
      Decode(object->Get("status"), kube::ObjectMeta::Of(*object).Annotation(kStateAnnotation));
  engine::Workload workload(options);
  if (!decoded.ok() || !workload.Restore("app", decoded->snapshot, now).ok()) return;

  model::Pod& pod = workload.Observe("a", "app");
  const model::History& history = *workload.Find("app");
  pod.AddSample("app", now, model::Observation::Of({500, 1 << 30}), now);
  pod.AddKill("app", {.time = now, .memory_bytes = 1 << 30}, now);
  CHECK_OK(workload.Restore("app", decoded->snapshot, now));
  workload.Tick(now);
  CHECK_EQ(workload.Advise().containers.size(), 1);

  const Encoded encoded = Encode(history, now);
  const absl::StatusOr<Decoded> again =
      Decode(document.Parse(kube::Encoding::kJson, encoded.status).value(), encoded.state);
  CHECK_OK(again);
  CHECK_OK(again->state_problem);
  CHECK_EQ(again->snapshot.aggregate.sample_count, history.aggregate().sample_count);
  CHECK_EQ(again->snapshot.kills.size(), history.kills().size());
}

}  // namespace
}  // namespace vpa::checkpoint

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::checkpoint::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}

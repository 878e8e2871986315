// Whatever is accepted as a standalone workload can be loaded, explained and saved again.
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/log/check.h"
#include "api/input.h"
#include "checkpoint/format.h"
#include "explain/explain.h"
#include "standalone/state_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  auto stored = vpa::standalone::DecodeWorkload({reinterpret_cast<const char*>(data), size});
  if (!stored.ok()) return 0;
  constexpr absl::Time kNow = absl::FromUnixSeconds(1'700'010'000);
  const vpa::model::Options model;
  vpa::policy::Settings settings;
  vpa::policy::Options options;
  vpa::model::Workload workload(model);
  vpa::api::Apply(stored->declaration.tuning, settings, options);
  vpa::policy::Prepare(workload, settings, options);
  for (auto& [container, snapshot] : stored->histories) {
    if (!vpa::checkpoint::CheckDates(snapshot, model, model.memory, kNow).ok()) return 0;
    workload.FindOrAdd(container).Absorb(std::move(snapshot), vpa::model::Source::kSamePods);
  }
  CHECK_LE(vpa::explain::Explain(workload, settings, options).containers.size(),
           stored->histories.size());
  CHECK_OK(vpa::standalone::DecodeWorkload(EncodeWorkload(stored->declaration, workload, kNow)));
  return 0;
}

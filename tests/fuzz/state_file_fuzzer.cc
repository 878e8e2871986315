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
  const vpa::engine::Options options;
  vpa::engine::Workload workload(options);
  workload.Configure(SettingsOf(stored->tuning, options.model.memory));
  if (!Restore(*stored, workload, kNow).ok()) return 0;
  CHECK_LE(vpa::explain::Explain(workload, workload.Advise()).containers.size(),
           stored->histories.size() + stored->tuning.sidecars.size());
  CHECK_OK(vpa::standalone::DecodeWorkload(
      vpa::standalone::EncodeWorkload(stored->name, stored->tuning, workload, kNow)));
  return 0;
}

// Reads a dump, and runs everything that depends on what it says.
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "capacity/activity.h"
#include "capacity/analysis.h"
#include "capacity/dump.h"
#include "capacity/fit.h"
#include "capacity/scale_annotations.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace vpa::capacity;  // NOLINT(google-build-using-namespace)
  std::string_view rest(reinterpret_cast<const char*>(data), size);
  AutoscalerStatus::Parse(rest);
  Inventory inventory;
  const auto source = [&](std::string& text) -> absl::StatusOr<bool> {
    const std::string_view piece = rest.substr(0, 97);
    text.append(piece);
    rest.remove_prefix(piece.size());
    return !piece.empty();
  };
  ReadDump(source, inventory).IgnoreError();

  const absl::Time now = absl::FromUnixSeconds(1'800'000'000);
  AnalysisJson(Analyze(inventory, AnalysisOptions::For(inventory), now));
  Fit fit(inventory, now);
  for (const auto& [key, pod] : inventory.pods) fit.SpacesFor(pod);
  for (auto& [key, set] : inventory.machine_sets) {
    for (const auto& [name, value] : Repairs(CheckAnnotations(set.annotations))) {
      set.annotations[name] = value;
    }
    CHECK(Repairs(CheckAnnotations(set.annotations)).empty());
  }
  return 0;
}

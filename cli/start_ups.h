// How long a workload's pods take from their creation until they are ready.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "hpa/outlook.h"
#include "kube/pod.h"

namespace vpa::cli {

class StartUps {
 public:
  void Add(const kube::PodView& pod) {
    // A pod that became ready later than this had been ready before.
    constexpr absl::Duration kLongest = absl::Minutes(30);
    const std::optional<absl::Time> created = pod.meta.Created();
    if (!created) return;
    pod.status.ForEachField([&](const kube::Field& field) {
      if (!field.Is(2, "conditions") || field.Get(1, "type").String() != "Ready" ||
          field.Get(2, "status").String() != "True")
        return;
      const absl::Duration took =
          field.Get(4, "lastTransitionTime").Time().value_or(*created) - *created;
      if (took > absl::ZeroDuration() && took <= kLongest) times_.push_back(took);
    });
  }

  // What all but the slowest tenth took.
  absl::Duration Usual() const {
    if (times_.empty()) return hpa::kUsualStartUp;
    std::vector<absl::Duration> times = times_;
    std::ranges::sort(times, std::greater());
    return times[times.size() / 10];
  }

 private:
  std::vector<absl::Duration> times_;
};

}  // namespace vpa::cli

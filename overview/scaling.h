// What a workload's HPA will make of its targets, as data, words and JSON.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "hpa/hpa.h"
#include "hpa/outlook.h"

namespace vpa::overview {

struct Scaling {
  // By how much the safe targets change the number of pods: on average if there is a day of the
  // total demand to go by, and otherwise at the present load.
  double ReplicaFactor() const;

  std::shared_ptr<const hpa::Hpa> hpa;  // never null
  // Whether the targets were set with regard to it.
  bool sized = false;
  // At the present load: today, with the safe targets, and with the published ones. 0 if not known.
  int32_t replicas = 0;
  int32_t replicas_after = 0;
  int32_t replicas_as_published = 0;
  std::optional<hpa::Outlook> outlook;
};

// "4 to 17", or "3".
std::string ShowRange(int32_t least, int32_t most);
// The HPA, the replicas before and after, and the proposals.
std::vector<std::string> Sentences(const Scaling& scaling);
// docs/hpa.md describes it.
Json ToJson(const Scaling& scaling);

}  // namespace vpa::overview

// What a workload's running pods have now.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "model/history.h"
#include "model/size.h"

namespace vpa::engine {

using Histories = std::span<const std::unique_ptr<model::History>>;

struct Present {
  static Present Of(Histories histories);

  // Of the pods taken together, as by PodSize::Widen. It has no containers if none is known.
  model::PodSize size;
  int32_t pods = 0;
  // Whether they all have the same requests.
  bool uniform = true;
};

}  // namespace vpa::engine

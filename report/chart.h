// Drawings for Chart::drawing, packed small so that a page can hold thousands.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/resource.h"
#include "nlohmann/json_fwd.hpp"
#include "report/page.h"

namespace vpa::report {

inline Unit UnitOf(model::Resource resource) {
  return resource == model::kCpu ? Unit::kCores : Unit::kBytes;
}

// `weights` are those of the model's buckets from `first_bucket` on. Marks are in cores or bytes.
std::string DrawHistogram(model::Resource resource, int first_bucket,
                          std::span<const double> weights, std::span<const Labelled> marks);

struct Line {
  std::string label;
  Colour colour = Colour::kUsage;
  std::span<const float> values;  // cores or bytes; NaN is a gap
};

// The first line is usage and the others, of the same length, are requests. Where memory usage is
// above a request, that is marked.
std::string DrawTimeline(model::Resource resource, int64_t start_ms, int64_t step_ms,
                         std::span<const Line> lines);

// For page.cc.
nlohmann::ordered_json ToJson(const Labelled& labelled);

}  // namespace vpa::report

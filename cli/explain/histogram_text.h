// A usage histogram, drawn in characters.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "explain/explanation.h"
#include "model/resource.h"

namespace vpa::cli {

struct HistogramMark {
  std::string label;
  model::Amount amount = 0;
};

// Lines of bars over a linear axis from 0, `width` characters wide, and then a line for each mark.
// A mark far beyond the usage is left off the scale, so that it does not squeeze the bars.
// `buckets` is not empty.
std::vector<std::string> DrawHistogram(model::Resource resource,
                                       std::span<const explain::Bucket> buckets,
                                       std::vector<HistogramMark> marks, int width, int height);

}  // namespace vpa::cli

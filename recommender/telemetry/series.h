// Declares families of Prometheus series.
#pragma once

#include <string>
#include <string_view>

#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"

namespace vpa::recommender {

using Counters = prometheus::Family<prometheus::Counter>;
using Gauges = prometheus::Family<prometheus::Gauge>;
using Histograms = prometheus::Family<prometheus::Histogram>;

// Names start with `prefix`. The registry owns the families.
class SeriesMaker {
 public:
  explicit SeriesMaker(prometheus::Registry& registry, std::string_view prefix = "")
      : registry_(registry), prefix_(prefix) {}

  Counters& Counter(std::string_view name, const char* help) const {
    return Make(prometheus::BuildCounter(), name, help);
  }
  Gauges& Gauge(std::string_view name, const char* help) const {
    return Make(prometheus::BuildGauge(), name, help);
  }
  Histograms& Histogram(std::string_view name, const char* help) const {
    return Make(prometheus::BuildHistogram(), name, help);
  }

 private:
  template <typename T>
  prometheus::Family<T>& Make(prometheus::detail::Builder<T> builder, std::string_view name,
                              const char* help) const {
    return builder.Name(prefix_ + std::string(name)).Help(help).Register(registry_);
  }

  prometheus::Registry& registry_;
  const std::string prefix_;
};

inline std::string LabelOf(bool value) { return value ? "true" : "false"; }

}  // namespace vpa::recommender

// What --live-signals has heard of one pod's containers.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "model/size.h"

namespace vpa::recommender {

// Kept with the pod, where each of its samples finds it without a search.
class PodSignals {
 public:
  enum Signal : uint8_t { kThrottled, kWithoutCache, kRss, kSignals };
  struct Container {
    model::PodSize::Key key = 0;
    // The loop of the query that gave each value; 0 if none did.
    std::array<int32_t, kSignals> asked_at = {};
    std::array<double, kSignals> values = {};
  };

  // Null if there is none.
  Container* Find(std::string_view name) const {
    if (!containers_) return nullptr;
    auto* const found =
        std::ranges::find(*containers_, model::PodSize::KeyOf(name), &Container::key);
    return found != containers_->end() ? found : nullptr;
  }
  Container& FindOrAdd(std::string_view name) {
    if (Container* known = Find(name)) return *known;
    if (!containers_) containers_ = std::make_unique<Containers>();
    return containers_->emplace_back(Container{model::PodSize::KeyOf(name)});
  }

 private:
  using Containers = absl::InlinedVector<Container, 2>;
  std::unique_ptr<Containers> containers_;  // null without the flag
};

}  // namespace vpa::recommender

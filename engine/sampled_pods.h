// Pods that are known only by their samples, as in a trace or in the standalone server.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "engine/pod.h"

namespace vpa::engine {

// Nothing says when such a pod ends, so a container is forgotten after an hour of silence, and a
// pod with its last container.
class SampledPods {
 public:
  // Hears of a pod whose containers have changed.
  using Changed = absl::FunctionRef<void(Pod&)>;

  // Notes that the container is alive, adding it and its pod if they are new.
  Pod& Touch(std::string_view pod, std::string_view container, Changed changed);
  bool Has(std::string_view pod) const { return pods_.contains(pod); }
  size_t size() const { return pods_.size(); }
  // In order of name.
  void ForEach(Changed visit);

  // Silence is timed by these calls. A long step counts as a short one, so that pods outlast a gap
  // in all of the samples.
  void AdvanceTo(absl::Time time);
  absl::Time latest() const { return latest_; }
  absl::Duration elapsed() const { return elapsed_; }
  void ForgetSilent(Changed changed);
  void ForgetIf(absl::FunctionRef<bool(const Pod&)> ended);

  // How long a stored sample stands for: the usual distance between samples so far. Call it after
  // Touch, in order of time. `spacing` is that distance if the source knows it, or else zero.
  absl::Duration Cover(Pod& pod, std::string_view container, absl::Time time,
                       absl::Duration spacing);

 private:
  struct Timing {
    absl::Duration heard;  // by `elapsed_`
    absl::Time last_sample = absl::InfinitePast();
    absl::Duration gap;  // before that sample; zero if it was the first
  };
  struct Entry : Pod {
    explicit Entry(std::string_view name) : Pod(name) { containers = &own; }
    size_t IndexOf(std::string_view container) const;

    Containers own;
    std::vector<Timing> timings;  // by container
  };

  std::map<std::string, Entry, std::less<>> pods_;
  absl::Time latest_ = absl::InfiniteFuture();
  absl::Duration elapsed_;
  absl::Duration spacing_;  // the latest; zero until there is one
};

}  // namespace vpa::engine

// The seam for a policy that needs more than the histograms: it sees each sample as it comes.
#pragma once

#include <string>
#include <string_view>

#include "histogram/instant.h"
#include "model/observation.h"

namespace vpa::model {

class History;

// Belongs to one History, which feeds it whatever it accepts itself.
class Learner {
 public:
  struct Sample {
    Instant time;
    // Usage is missing for a resource that has no new sample.
    Observation observed;
    // How long the sample stands for.
    int minutes = 1;
    // How long its pod has run, as far as its samples tell.
    int pod_minutes = 0;

    Amount usage(Resource resource) const { return ToUsage(observed.usage)[resource]; }
  };

  struct Kill {
    Instant time;
    // The limit that was hit, or without one the most that the container is known to have had.
    Amount hit_bytes = 0;
    // That, raised by the workload's MemoryRules.
    Amount bumped_bytes = 0;
    // Whether the container ever gave a sample.
    bool sampled = false;
  };

  virtual ~Learner() = default;

  virtual void AddSample(const Sample& sample) = 0;
  virtual void AddKill(const Kill& kill) = 0;
  // Takes in another learner's saved `state`, and whatever else `history` knows that it does not.
  // A state that is empty, damaged or of another version is passed over.
  virtual void Absorb(std::string_view state, const History& history) = 0;
  // Bytes, which begin with their own version.
  virtual std::string Save() const = 0;
};

}  // namespace vpa::model

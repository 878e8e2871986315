// The seam for a policy that needs more than the histograms: it sees each sample as it comes.
#pragma once

#include <string>
#include <string_view>

#include "histogram/instant.h"
#include "model/observation.h"
#include "model/options.h"
#include "model/size.h"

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
    // That the container had; null if it is not known.
    const Size* size = nullptr;

    Amount usage(Resource resource) const { return ToUsage(observed.usage)[resource]; }
  };

  struct Kill {
    Instant time;
    // The request, or the usage if that was seen to be more.
    Amount had_bytes = 0;
    // 0 if there was none, or it is not known. The node may have run out before it was reached.
    Amount limit_bytes = 0;
    // It died too soon for any sample to tell what it needs.
    bool at_start = false;
    MemoryRules rules;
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

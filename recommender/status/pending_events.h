// What about a VPA's recommendation is worth an Event. No I/O.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/advice.h"
#include "engine/guards/guards.h"
#include "histogram/instant.h"
#include "model/resource.h"

namespace vpa::recommender {

// Remembers what was last reported for one VPA.
class PendingEvents {
 public:
  // The most important first.
  enum Kind : uint8_t { kOomKill, kCap, kGuard, kMove };
  static constexpr std::array<Kind, 4> kKinds = {kOomKill, kCap, kGuard, kMove};

  // Compares `advice` with what was reported. What it has never seen, it takes as reported, but for
  // a target that waits for history, since that is only ever so from the start.
  void Note(const engine::Advice& advice);
  // As of the last Note.
  bool Has(Kind kind) const { return due_[kind]; }
  bool HasAny() const { return due_ != decltype(due_)(); }
  // The message for that kind, which then counts as reported; empty if there is nothing to report.
  std::string TakeMessage(Kind kind, const engine::Advice& advice);

 private:
  using Cap = engine::guards::Guard::Cap;
  struct Reported {
    uint64_t container = 0;    // a hash of its name
    model::Usage target = {};  // 0 until there is usage to go by
    Instant last_kill = kNever;
    model::PerResource<Cap> cap = {};
    model::PerResource<engine::Step> guard = {};
  };

  static Cap CapOf(const engine::ResourceAdvice& own);
  // The safety guard that is worth an Event; kEstimate if there is none.
  static engine::Step GuardOf(const engine::ResourceAdvice& own);
  static bool IsPending(Kind kind, const Reported& reported,
                        const engine::ContainerAdvice& container, model::Resource resource);

  std::vector<Reported> reported_;  // in the order of the recommendation
  std::array<bool, kKinds.size()> due_ = {};
};

}  // namespace vpa::recommender

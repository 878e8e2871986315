// What about a VPA's recommendation is worth an Event. No I/O.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "histogram/instant.h"
#include "model/resource.h"
#include "policy/recommend.h"

namespace vpa::recommender {

// Remembers what was last told of one VPA.
class PendingEvents {
 public:
  // The most important first.
  enum Kind : uint8_t { kOomKill, kCap, kMove };
  static constexpr std::array<Kind, 3> kKinds = {kOomKill, kCap, kMove};

  // Compares `recommendation` with what was told. What it has never seen, it takes as told.
  void Note(const policy::Recommendation& recommendation);
  void Forget() { *this = {}; }
  // As of the last Note.
  bool Has(Kind kind) const { return due_[kind]; }
  // The message for that kind, which then counts as told; empty if there is nothing to tell.
  std::string Tell(Kind kind, const policy::Recommendation& recommendation);

 private:
  enum class Cap : uint8_t { kNone, kMin, kMax };
  struct Told {
    uint64_t container = 0;    // a hash of its name
    model::Usage target = {};  // 0 until there is usage to go by
    Instant last_kill = kNever;
    model::PerResource<Cap> cap = {};
  };

  static Cap CapOf(const policy::ResourceRecommendation& own);
  static bool IsPending(Kind kind, const Told& told,
                        const policy::ContainerRecommendation& container, model::Resource resource);

  std::vector<Told> told_;  // in the order of the recommendation
  std::array<bool, 3> due_ = {};
};

}  // namespace vpa::recommender

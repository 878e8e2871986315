// A workload's pods, and one History for each container name that they have had.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "model/history.h"
#include "model/options.h"

namespace vpa::model {

class Pod;

// The first entry whose `container` is exactly that, else the last "*", else null.
template <typename Entry>
const Entry* FindForContainer(const std::vector<Entry>& entries, std::string_view container) {
  const Entry* wildcard = nullptr;
  for (const Entry& entry : entries) {
    if (entry.container == container) return &entry;
    if (entry.container == "*") wildcard = &entry;
  }
  return wildcard;
}

// History stays with the workload whichever pods come and go. Which pods belong to it is the
// caller's business: see Pod::Join.
class HistorySet {
 public:
  struct RulesOverride {
    std::string container;  // or "*" for those with no override of their own
    MemoryRules rules;
    friend bool operator==(const RulesOverride&, const RulesOverride&) = default;
  };

  class Owner {
   public:
    virtual ~Owner() = default;
    // A history has been added at that index, and has not been fed yet.
    virtual void OnAdded(size_t index) = 0;
    // Sees each amount that goes into a histogram.
    virtual void OnSample(const History& history, Resource resource, Amount amount,
                          bool is_oom) = 0;
    // A learner is about to get a sample or a kill of that time.
    virtual void BeforeLearning(Instant time) = 0;
  };

  // The arguments must outlive the set.
  explicit HistorySet(const Options& options, Owner* owner = nullptr)
      : options_(&options), owner_(owner) {}
  HistorySet(const HistorySet&) = delete;
  HistorySet& operator=(const HistorySet&) = delete;
  // Its pods leave it.
  ~HistorySet();

  const Options& options() const { return *options_; }
  // Sorted by name; retired ones too.
  std::span<const std::unique_ptr<History>> histories() const { return histories_; }
  std::span<Pod* const> pods() const { return pods_; }
  bool has_running_pods() const { return running_pods_ > 0; }

  // Null if there is none.
  History* Find(std::string_view container) const;
  History& FindOrAdd(std::string_view container);

  // Open windows keep their ends.
  void SetOverrides(std::vector<RulesOverride> overrides);
  const MemoryRules& RulesFor(std::string_view container) const;

  // Copies in all of `other`'s history. Pods that join afterwards carry on with their windows.
  void Inherit(const HistorySet& other, Source source);

  // Call once per loop: retires containers that have left, and frees what is no longer needed.
  // Returns the retired containers whose history has now expired.
  std::vector<std::string> EndLoop(absl::Time now);
  // For a set with no pods, where nothing retires: drops the histories that have had neither a
  // sample nor a kill for their retention.
  void DropExpired(absl::Time now);

  // Whether anything that a recommendation depends on has happened since the last call.
  bool TakeChanged() { return std::exchange(changed_, false); }
  void MarkChanged() { changed_ = true; }

 private:
  friend class History;
  friend class Pod;

  const Options* options_;
  Owner* owner_;
  std::vector<std::unique_ptr<History>> histories_;
  std::vector<Pod*> pods_;
  std::unique_ptr<std::vector<RulesOverride>> overrides_;  // null for most
  int running_pods_ = 0;
  bool changed_ = true;
};

}  // namespace vpa::model

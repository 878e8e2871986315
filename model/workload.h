// The owner of history: a set of pods, and one History for each container name that they have had.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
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
class Workload {
 public:
  struct RulesOverride {
    std::string container;  // or "*" for those with no override of their own
    MemoryRules rules;
  };

  // `options` must outlive the workload.
  explicit Workload(const Options& options) : options_(&options) {}
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  // Its pods leave it.
  ~Workload();

  const Options& options() const { return *options_; }
  // Sorted by name; retired ones too.
  std::span<const std::unique_ptr<History>> histories() const { return histories_; }
  std::span<Pod* const> pods() const { return pods_; }

  // Null if there is none.
  History* Find(std::string_view container) const;
  History& FindOrAdd(std::string_view container);
  // `hook` is called whenever that has added a history, before it is fed. Null for none.
  using Hook = absl::AnyInvocable<void(Workload&)>;
  void OnAdded(Hook hook) { on_added_ = hook ? std::make_unique<Hook>(std::move(hook)) : nullptr; }

  // Open windows keep their ends.
  void SetOverrides(std::vector<RulesOverride> overrides);
  const MemoryRules& RulesFor(std::string_view container) const;

  // Copies in all of `donor`'s history. Pods that join afterwards carry on with their windows.
  void Inherit(const Workload& donor, Source source);

  // Call once per loop: retires containers that have left, and frees what is no longer needed.
  // Returns the retired containers whose history has now expired.
  std::vector<std::string> EndLoop(absl::Time now);
  // For a workload with no pods, where nothing retires: drops the histories that have had neither a
  // sample nor a kill for their retention.
  void DropExpired(absl::Time now);

  // Whether anything that a recommendation depends on has happened since the last call.
  bool TakeChanged() { return std::exchange(changed_, false); }
  void MarkChanged() { changed_ = true; }

  // The owner's, like History::Notes.
  uint8_t tag() const { return tag_; }
  void set_tag(uint8_t tag) { tag_ = tag; }

 private:
  friend class Pod;

  const Options* options_;
  std::vector<std::unique_ptr<History>> histories_;
  std::vector<Pod*> pods_;
  std::unique_ptr<std::vector<RulesOverride>> overrides_;  // null for most
  std::unique_ptr<Hook> on_added_;
  int running_pods_ = 0;
  bool changed_ = true;
  uint8_t tag_ = 0;
};

}  // namespace vpa::model

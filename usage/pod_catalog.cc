#include "usage/pod_catalog.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kube/labels.h"

namespace vpa::usage {
namespace {

constexpr std::string_view kDigits = "0123456789";
// What Kubernetes makes suffixes and hashes of, so that they spell no words.
constexpr std::string_view kRandomLetters = "bcdfghjklmnpqrstvwxz2456789";
constexpr size_t kSuffixLength = 5;
constexpr size_t kMaxGeneratedLength = 63;

// Removes "-<word>" from the end of `name`, if the word has that length and those letters.
bool Strip(std::string_view& name, std::string_view letters, size_t least, size_t most) {
  const size_t dash = name.rfind('-');
  if (dash == name.npos || dash == 0) return false;
  const std::string_view word = name.substr(dash + 1);
  if (word.size() < least || word.size() > most || word.find_first_not_of(letters) != word.npos) {
    return false;
  }
  name = name.substr(0, dash);
  return true;
}

// A CronJob names its Jobs by the minutes or seconds since 1970. No hash starts as those do.
std::optional<Owner> GuessCronJob(std::string_view job) {
  std::string_view name = job;
  if (!Strip(name, kDigits, 8, 10) || job[name.size() + 1] > '3') return std::nullopt;
  return Owner{"CronJob", std::string(name)};
}

std::optional<Owner> GuessDeployment(std::string_view replica_set) {
  if (!Strip(replica_set, kRandomLetters, 6, 10) &&
      !Strip(replica_set, "0123456789abcdef", 8, 10)) {
    return std::nullopt;
  }
  return Owner{"Deployment", std::string(replica_set)};
}

std::optional<Owner> ParentOf(const PodCatalog& catalog, const Owner& child) {
  if (const auto known = catalog.parents.find(child); known != catalog.parents.end()) {
    return known->second.name.empty() ? std::nullopt : std::optional(known->second);
  }
  if (child.kind == "ReplicaSet") return GuessDeployment(child.name);
  return child.kind == "Job" ? GuessCronJob(child.name) : std::nullopt;
}

const PodFacts& FactsOf(const PodCatalog& catalog, std::string_view pod) {
  static const PodFacts kNone;
  const auto found = catalog.pods.find(pod);
  return found != catalog.pods.end() ? found->second : kNone;
}

// None if too few of the selector's keys are known: kube-state-metrics shows only chosen labels.
std::optional<bool> Selects(const kube::Selector& selector, const kube::Labels& folded) {
  std::vector<kube::Labels::Pair> known;
  bool complete = true;
  selector.ForEachKey([&](std::string_view key) {
    const std::optional<std::string_view> value = folded.Find(FoldLabelKey(key));
    complete = complete && value;
    if (value && std::ranges::count(known, key, &kube::Labels::Pair::first) == 0) {
      known.emplace_back(key, *value);
    }
  });
  if (known.empty()) return std::nullopt;
  const kube::Labels labels(known);
  if (selector.Matches(labels)) return true;
  bool contradicted = false;
  selector.ForEachRequiredLabel([&](std::string_view key, std::string_view value) {
    contradicted = contradicted || labels.Find(key).value_or(value) != value;
  });
  return complete || contradicted ? std::optional(false) : std::nullopt;
}

// A long name is cut to make room for the suffix, and the hash goes with it.
std::string PrefixOfPods(std::string_view workload) {
  return absl::StrCat(workload, "-").substr(0, kMaxGeneratedLength - kSuffixLength);
}

bool IsNamedAfter(std::string_view pod, const Owner& target) {
  const std::string prefix = PrefixOfPods(target.name);
  if (pod.size() == kMaxGeneratedLength && pod.starts_with(prefix)) {
    const std::string_view rest = pod.substr(prefix.size());
    if (rest.find_first_not_of(kRandomLetters) == rest.npos) return true;
  }
  const std::string_view kind = target.kind;
  if (kind == "DaemonSet" || kind == "ReplicaSet" || kind == "ReplicationController" ||
      kind == "Job") {
    return Strip(pod, kRandomLetters, kSuffixLength, kSuffixLength) && pod == target.name;
  }
  const std::optional<Owner> guess = GuessOwner(pod);
  const bool custom = kind != "Deployment" && kind != "StatefulSet" && kind != "CronJob";
  return guess && guess->name == target.name && (custom || guess->kind == kind);
}

}  // namespace

std::optional<Owner> GuessOwner(std::string_view pod) {
  std::string_view parent = pod;
  if (Strip(parent, "abcdefghijklmnopqrstuvwxyz0123456789", kSuffixLength, kSuffixLength)) {
    if (std::optional<Owner> owner = GuessCronJob(parent)) return owner;
    if (std::optional<Owner> owner = GuessDeployment(parent)) return owner;
  }
  if (Strip(pod, kRandomLetters, kSuffixLength, kSuffixLength)) return Owner{"", std::string(pod)};
  if (Strip(pod, kDigits, 1, 4)) return Owner{"StatefulSet", std::string(pod)};
  return std::nullopt;
}

std::string FoldLabelKey(std::string_view key) {
  std::string folded;
  for (const char c : key) {
    if (absl::ascii_isalnum(c)) folded += absl::ascii_tolower(c);
  }
  return folded;
}

std::optional<Owner> PodCatalog::TopOwnerOf(std::string_view pod) const {
  const std::optional<Owner>& owner = FactsOf(*this, pod).owner;
  if (!owner || owner->name.empty()) return std::nullopt;
  if (owner->kind == "Node") {  // a static pod, named after its manifest and its node
    return Owner{"Pod", std::string(absl::StripSuffix(pod, "-" + owner->name))};
  }
  return ParentOf(*this, *owner).value_or(*owner);
}

Owner PodCatalog::WorkloadOf(std::string_view pod) const {
  if (std::optional<Owner> owner = TopOwnerOf(pod)) return *owner;
  const PodFacts& facts = FactsOf(*this, pod);
  if (facts.owner) return {"Pod", std::string(pod)};
  // A label is shared by an application's parts, so a name that tells the kind too is worth more.
  const std::optional<Owner> guess = GuessOwner(pod);
  if (guess && !guess->kind.empty()) return *guess;
  for (const std::string_view key : {"appkubernetesioname", "app", "k8sapp"}) {
    for (const kube::Labels& labels : facts.labels) {
      if (const auto name = labels.Find(key)) return {"", std::string(*name)};
    }
  }
  return guess.value_or(Owner{"", std::string(pod)});
}

bool PodCatalog::BelongsTo(std::string_view pod, const Owner& target,
                           const kube::Selector& selector) const {
  const PodFacts& facts = FactsOf(*this, pod);
  if (const std::optional<Owner> top = TopOwnerOf(pod)) {
    // A guess cannot tell a Deployment from a Rollout.
    const bool guessed = top != facts.owner && !parents.contains(*facts.owner);
    // Azure does not keep the case of a custom kind.
    const auto is_target = [&](const Owner& owner) {
      return owner.name == target.name && absl::EqualsIgnoreCase(owner.kind, target.kind);
    };
    return is_target(*top) || is_target(*facts.owner) ||
           (guessed && top->name == target.name && target.kind == "Rollout");
  }
  bool refused = false;
  for (const kube::Labels& labels : facts.labels) {
    const std::optional<bool> selected = Selects(selector, labels);
    if (selected.value_or(false)) return true;
    refused = refused || selected.has_value();
  }
  return !refused && !facts.owner && IsNamedAfter(pod, target);
}

void TargetIndex::Add(int id, std::string_view name, const kube::Selector& selector) {
  by_prefix_[PrefixOfPods(name)].push_back(id);
  by_label_.Add(id, selector);
}

void TargetIndex::AddOwner(int id, const Owner& owner) {
  by_prefix_[PrefixOfPods(owner.name)].push_back(id);
}

std::vector<int> TargetIndex::CandidatesFor(const PodCatalog& catalog, std::string_view pod) const {
  std::vector<int> ids;
  const auto add_named = [&](std::string_view name) {
    if (const auto found = by_prefix_.find(PrefixOfPods(name)); found != by_prefix_.end())
      ids.insert(ids.end(), found->second.begin(), found->second.end());
  };
  const PodFacts& facts = FactsOf(catalog, pod);
  if (facts.owner) add_named(facts.owner->name);
  if (const std::optional<Owner> top = catalog.TopOwnerOf(pod)) {
    add_named(top->name);
  } else {
    for (const kube::Labels& labels : facts.labels)
      by_label_.ForEachCandidate(labels, [&](int id) { ids.push_back(id); });
    for (size_t end = 0; end <= pod.size(); ++end) {
      if (end == pod.size() || pod[end] == '-') add_named(pod.substr(0, end));
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

}  // namespace vpa::usage

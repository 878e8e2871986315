#include "usage/merge_check.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"

namespace vpa::usage {
namespace {

enum class Role : uint8_t {
  kDetail,     // varies within a workload
  kPlace,      // a cluster, or something as separate
  kNodePlace,  // the same, but only some nodes may have it
  kJob,
  kUnknown,
};
enum class Verdict : uint8_t { kSame, kDoubtful, kDifferent };

// Words in labels' names.
constexpr std::string_view kDomainWords[] = {"io", "com", "sh", "aws", "org", "net", "dev"};
constexpr std::string_view kReplicaWords[] = {"replica", "shard"};
constexpr std::string_view kPlaceWords[] = {
    "account", "datacenter", "dc",   "env",   "environment",  "location", "namespace",
    "project", "region",     "site", "stage", "subscription", "tenant"};
constexpr std::string_view kDetailWords[] = {
    "agentpool", "arch",     "az",      "container", "cpu", "endpoint", "hash",
    "host",      "hostname", "image",   "instance",  "ip",  "node",     "nodegroup",
    "nodename",  "nodepool", "os",      "path",      "pod", "pool",     "revision",
    "service",   "uid",      "version", "zone"};

Role RoleOf(std::string_view label) {
  if (label == "__name__" || label == "id" || label == "name") return Role::kDetail;
  if (label == "job") return Role::kJob;
  const std::string name = absl::AsciiStrToLower(label);
  const std::vector<std::string_view> words = absl::StrSplit(name, '_');
  const auto has = [&](std::span<const std::string_view> wanted) {
    return std::ranges::find_first_of(words, wanted) != words.end();
  };
  // Copied from a node or a pod, such as topology.kubernetes.io/zone.
  if (words.size() > 2 &&
      std::ranges::find_first_of(words.begin() + 1, words.end() - 1, std::begin(kDomainWords),
                                 std::end(kDomainWords)) != words.end() - 1) {
    const bool place = name.ends_with("_cluster") || name.ends_with("_cluster_name") ||
                       name.ends_with("_namespace");
    return place ? Role::kNodePlace : Role::kDetail;
  }
  if (has(kReplicaWords)) return Role::kDetail;
  if (absl::StrContains(name, "cluster") || has(kPlaceWords)) return Role::kPlace;
  return has(kDetailWords) ? Role::kDetail : Role::kUnknown;
}

size_t HashOf(std::string_view text) {
  return text.empty() ? 0 : std::hash<std::string_view>()(text);
}

// The last long hexadecimal number in a cgroup's path or a runtime's name, which no other cluster
// has: the container's id, or else the end of the pod's UID.
std::string_view UniquePart(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  constexpr size_t kLeastDigits = 12;
  while (!text.empty()) {
    text = text.substr(0, text.find_last_of(kHex) + 1);
    const size_t start = text.find_last_not_of(kHex) + 1;
    if (text.size() - start >= kLeastDigits) return text.substr(start);
    text = text.substr(0, start);
  }
  return "";
}

// Disjoint sets of the numbers below a size.
class Partition {
 public:
  explicit Partition(size_t size) : parents_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  void Join(size_t a, size_t b) { parents_[Find(a)] = Find(b); }
  bool Joined(size_t a, size_t b) { return Find(a) == Find(b); }

 private:
  size_t Find(size_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  std::vector<size_t> parents_;
};

}  // namespace

// Judges the values of one label.
class MergeCheck::LabelCheck {
 public:
  LabelCheck(const MergeCheck& all, std::string_view label)
      : all_(all),
        label_(label),
        role_(RoleOf(label)),
        value_of_(all.origins_.size()),
        proven_(all.origins_.size()),
        likely_(all.origins_.size()) {
    // Azure returns one value in any case.
    absl::flat_hash_map<std::string, size_t> indexes;
    for (const auto& [origin, index] : all.origins_) {
      const auto found = origin.find(label);
      const std::string_view value = found != origin.end() ? found->second : std::string_view();
      const auto [entry, added] = indexes.emplace(absl::AsciiStrToLower(value), values_.size());
      if (added) values_.push_back(value);
      value_of_[index] = entry->second;
    }
  }

  absl::Status Run(const PodCatalog& catalog, absl::FunctionRef<void(std::string_view)> warn) {
    if (values_.size() < 2) return absl::OkStatus();
    JoinValuesThatShareAContainer();
    const bool place = role_ == Role::kPlace || role_ == Role::kNodePlace;
    absl::flat_hash_map<std::pair<std::string, size_t>, size_t> values_by_workload;
    bool doubtful = false;
    for (const SeriesKey& key : all_.series_) {
      const size_t value = value_of_[key.origin];
      const std::string workload = catalog.WorkloadOf(key.pod).name;
      size_t& known = values_by_workload.try_emplace({workload, place ? 0 : key.container}, value)
                          .first->second;
      const Verdict verdict = Compare(known, value);
      if (verdict == Verdict::kDifferent) return Refusal(workload, known, value);
      if (values_[known].empty()) known = value;
      // With no name in common, a VPA's selector could still match another cluster's pods.
      doubtful = doubtful || verdict == Verdict::kDoubtful ||
                 (place && Compare(values_.size() - 1, value) == Verdict::kDifferent);
    }
    if (doubtful) {
      warn(absl::StrFormat(
          "series that differ in the label %1$s are read as one cluster's. If they are not, choose "
          "one with --prometheus-label %1$s=VALUE; if they are, pass --prometheus-merge-label %1$s",
          Printable(label_)));
    }
    return absl::OkStatus();
  }

 private:
  void JoinValuesThatShareAContainer() {
    const SeriesKey* first = nullptr;  // of its pod and container
    const SeriesKey* previous = nullptr;
    for (const SeriesKey& next : all_.series_) {
      if (first == nullptr || first->pod != next.pod || first->container != next.container) {
        first = previous = &next;
      }
      const size_t value = value_of_[next.origin];
      if (next.id != 0 && next.id == previous->id) {
        proven_.Join(value_of_[previous->origin], value);
        likely_.Join(value_of_[previous->origin], value);
      }
      for (const SeriesKey* other : {first, previous}) {
        if (other->id == 0 && (other->node == 0 || next.node == 0 || other->node == next.node)) {
          likely_.Join(value_of_[other->origin], value);
        }
      }
      previous = &next;
    }
  }

  Verdict Compare(size_t a, size_t b) {
    if (proven_.Joined(a, b)) return Verdict::kSame;
    const bool likely = likely_.Joined(a, b);
    const bool absent = values_[a].empty() || values_[b].empty();
    switch (role_) {
      case Role::kDetail:
        return Verdict::kSame;
      case Role::kPlace:
        if (!absent) return Verdict::kDifferent;
        // The label may have been added on the way.
        if (all_.only_places_) return Verdict::kSame;
        return likely || all_.has_node_labels_ ? Verdict::kDoubtful : Verdict::kDifferent;
      case Role::kNodePlace:
        return absent ? Verdict::kSame : Verdict::kDifferent;
      case Role::kJob:
        return likely ? Verdict::kSame : Verdict::kDifferent;
      case Role::kUnknown:
        return likely || absent || all_.has_node_labels_ ? Verdict::kDoubtful : Verdict::kDifferent;
    }
    return Verdict::kDoubtful;
  }

  absl::Status Refusal(std::string_view workload, size_t a, size_t b) const {
    const std::string label = Printable(label_);
    const std::string first = Quoted(std::min(values_[a], values_[b]), 100);
    const std::string second = Quoted(std::max(values_[a], values_[b]), 100);
    return absl::FailedPreconditionError(absl::StrFormat(
        "workload %1$s has series with %2$s=%3$s and with %2$s=%4$s, which look like different "
        "clusters'. Choose one, as in %5$s=%4$s, or if they are one workload pass "
        "--prometheus-merge-label %2$s",
        Quoted(workload), label, first, second,
        // kube-state-metrics has a job of its own.
        role_ == Role::kJob ? "--prometheus-cadvisor-job-name" : "--prometheus-label " + label));
  }

  const MergeCheck& all_;
  const std::string_view label_;
  const Role role_;
  std::vector<std::string_view> values_;
  std::vector<size_t> value_of_;  // for each origin
  // Values that saw a container with one id; those, and values that saw one by its names alone.
  Partition proven_;
  Partition likely_;
};

MergeCheck::MergeCheck(std::vector<std::string> ignored, bool only_places)
    : ignored_(std::move(ignored)), only_places_(only_places) {}

void MergeCheck::Add(std::string_view pod, std::string_view container, const Series& series) {
  Origin origin;
  series.ForEachLabel([&](std::string_view name, std::string_view value) {
    has_node_labels_ = has_node_labels_ || name.starts_with("kubernetes_io_");
    const Role role = RoleOf(name);
    if (role == Role::kDetail || (only_places_ && role != Role::kPlace)) return;
    if (std::ranges::count(ignored_, name) == 0) origin.emplace(name, value);
  });
  std::string_view id;
  for (const std::string_view label : {"id", "name", "uid"}) {
    if (id.empty()) id = UniquePart(series.Label(label));
  }
  series_.insert({pod, HashOf(container), HashOf(id), HashOf(series.Label("node")),
                  origins_.try_emplace(std::move(origin), origins_.size()).first->second});
}

absl::Status MergeCheck::Check(const PodCatalog& catalog,
                               absl::FunctionRef<void(std::string_view)> warn) const {
  // The surest first, since several labels often differ together.
  std::set<std::pair<Role, std::string_view>> labels;
  for (const auto& [origin, index] : origins_) {
    for (const auto& [label, value] : origin) labels.emplace(RoleOf(label), label);
  }
  for (const auto& [role, label] : labels) {
    RETURN_IF_ERROR(LabelCheck(*this, label).Run(catalog, warn));
  }
  return absl::OkStatus();
}

}  // namespace vpa::usage

#include "usage/object_series.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kube/labels.h"
#include "usage/promql.h"

namespace vpa::usage {
namespace {

const PrometheusSchema::PodLabels kPodLabelSources[] = {
    {"kube_pod_labels", "namespace", "pod", "label_"},
    {R"(up{job="kubernetes-pods"})", "kubernetes_namespace", "kubernetes_pod_name", "pod_label_"}};

constexpr struct {
  std::string_view metric;
  std::string_view kind;
  std::string_view label;
} kParentMetrics[] = {
    {"kube_replicaset_owner", "ReplicaSet", "replicaset"},
    {"kube_job_owner", "Job", "job_name"},
    {"kube_replicationcontroller_owner", "ReplicationController", "replicationcontroller"}};

constexpr std::string_view kKinds[] = {
    "CronJob", "DaemonSet",  "Deployment", "DeploymentConfig", "Job",
    "Node",    "ReplicaSet", "Rollout",    "StatefulSet",      "ReplicationController"};

std::string Or(const std::string& given, const std::string& usual) {
  return given.empty() ? usual : given;
}

// A scrape that does not honour an exporter's labels renames those that clash with its own.
std::string ActualLabel(const Series& series, std::string_view label) {
  std::string exported = absl::StrCat("exported_", label);
  return series.Label(exported).empty() ? std::string(label) : exported;
}

std::string_view ActualValue(const Series& series, std::string_view label) {
  return series.Label(ActualLabel(series, label));
}

// None if the series is of an owner that is not the controller.
std::optional<Owner> ControllerIn(const Series& series) {
  if (absl::EqualsIgnoreCase(series.Label("owner_is_controller"), "false")) return std::nullopt;
  Owner owner = {std::string(absl::StripPrefix(series.Label("owner_kind"), "<none>")),
                 std::string(absl::StripPrefix(series.Label("owner_name"), "<none>"))};
  // Azure does not keep a value's case.
  for (const std::string_view kind : kKinds) {
    if (absl::EqualsIgnoreCase(owner.kind, kind)) owner.kind = kind;
  }
  return owner;
}

}  // namespace

ObjectSeries::ObjectSeries(const PrometheusSchema& schema, bool in_windows, Survey& survey)
    : schema_(schema),
      in_windows_(in_windows),
      survey_(survey),
      merge_check_(
          [&] {
            std::vector<std::string> ignored = schema.merged_labels;
            ignored.insert(ignored.end(), {"namespace", "exported_namespace"});
            return ignored;
          }(),
          /*only_places=*/true) {
  const PrometheusSchema::PodLabels& given = schema.pod_labels;
  for (const PrometheusSchema::PodLabels& usual : kPodLabelSources) {
    sources_.push_back(
        {Or(given.query, usual.query), Or(given.namespace_label, usual.namespace_label),
         Or(given.pod_label, usual.pod_label), given.prefix ? given.prefix : usual.prefix});
  }
}

std::vector<Lookup> ObjectSeries::PodLookups() {
  const auto read_owner = [this](const Series& series) {
    auto* const pod = FindPod(series);
    const std::optional<Owner> owner = ControllerIn(series);
    if (pod == nullptr || !owner) return;
    merge_check_.Add(pod->first, "", series);
    pod->second.owner = std::max(pod->second.owner, owner);  // an owner beats none
  };
  const auto read_init_container = [this](const Series& series) {
    auto* const pod = FindPod(series);
    if (pod == nullptr) return;
    std::vector<std::string>& names = pod->second.init_containers;
    const std::string_view name = ActualValue(series, "container");
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
  };
  std::vector<Lookup> lookups;
  Plan("kube_pod_owner", read_owner, lookups);
  Plan("kube_pod_init_container_info", read_init_container, lookups);
  const auto read_request = [this](const Series& series) {
    survey_.has_requests |= FindPod(series) != nullptr;
    NoteShape(series);
  };
  Plan(kRequestsMetric, read_request, lookups);
  const auto read_kill = [this](const Series& series) {
    if (auto* const pod = FindPod(series)) pod->second.killed = true;
    NoteShape(series);
  };
  for (const std::string_view metric : kReasonMetrics) {
    Plan(metric, read_kill, lookups, R"(,reason="OOMKilled")");
  }
  PlanPodLabels(lookups);
  return lookups;
}

std::vector<Lookup> ObjectSeries::ParentLookups() {
  std::vector<Lookup> lookups;
  for (const auto& parent : kParentMetrics) {
    const auto owns = [&](const auto& pod) {
      return pod.second.owner && pod.second.owner->kind == parent.kind;
    };
    const auto read = [this, &parent](const Series& series) {
      const std::optional<Owner> owner = ControllerIn(series);
      if (!owner) return;
      Owner& known =
          survey_.catalog
              .parents[{std::string(parent.kind), std::string(ActualValue(series, parent.label))}];
      known = std::max(known, *owner);
    };
    if (std::ranges::any_of(survey_.catalog.pods, owns)) Plan(parent.metric, read, lookups);
  }
  return lookups;
}

absl::Status ObjectSeries::Finish(absl::FunctionRef<void(std::string_view)> warn) {
  for (auto& [name, pod] : survey_.catalog.pods) {
    std::ranges::sort(pod.init_containers);
    const auto sets = labels_.extract(name);
    if (sets.empty()) continue;
    for (const auto& [source, folded] : sets.mapped()) {
      kube::Labels labels({folded.begin(), folded.end()});
      if (std::ranges::count(pod.labels, labels) == 0) pod.labels.push_back(std::move(labels));
    }
  }
  return merge_check_.Check(survey_.catalog, warn);
}

ObjectSeries::Pods::value_type* ObjectSeries::FindPod(const Series& series,
                                                      std::string_view namespace_label,
                                                      std::string_view pod_label) {
  if (ActualValue(series, namespace_label) != survey_.ns) return nullptr;
  const auto found = survey_.catalog.pods.find(ActualValue(series, pod_label));
  return found != survey_.catalog.pods.end() ? &*found : nullptr;
}

std::string ObjectSeries::InNamespace(std::string_view label) const {
  const std::string own = promql::And(promql::Is(label, survey_.ns), schema_.filters);
  return label.starts_with("exported_") ? own : absl::StrCat(own, ",exported_", label, R"(="")");
}

void ObjectSeries::Plan(std::string_view metric, const Read& read, std::vector<Lookup>& lookups,
                        std::string_view matchers) const {
  for (const std::string_view label : {"namespace", "exported_namespace"}) {
    lookups.push_back({.selector = absl::StrCat(metric, "{", InNamespace(label), matchers, "}"),
                       .read = read,
                       .in_windows = in_windows_,
                       .optional = true});
  }
}

void ObjectSeries::PlanPodLabels(std::vector<Lookup>& lookups) {
  const Read read = [this](const Series& series) {
    for (size_t source = 0; source < sources_.size(); ++source) ReadPodLabels(source, series);
  };
  std::set<std::string> planned;
  for (const PrometheusSchema::PodLabels& source : sources_) {
    std::vector<std::string> labels = {source.namespace_label};
    if (source.namespace_label == "namespace") labels.emplace_back("exported_namespace");
    for (const std::string& label : labels) {
      const std::optional<std::string> narrow = promql::Narrow(source.query, InNamespace(label));
      if (!planned.insert(narrow.value_or(source.query)).second) continue;
      lookups.push_back({.selector = narrow.value_or(source.query),
                         .read = read,
                         .in_windows = in_windows_,
                         .optional = true,
                         .is_expression = !narrow});
    }
  }
}

void ObjectSeries::NoteShape(const Series& series) {
  const auto* const pod = FindPod(series);
  if (pod == nullptr) return;
  merge_check_.Add(pod->first, "", series);
  SeriesShape shape = {InNamespace(ActualLabel(series, "namespace")), ActualLabel(series, "pod"),
                       ActualLabel(series, "container")};
  // Labels that were not renamed sort last.
  const auto rank = [](const SeriesShape& s) { return std::tie(s.matchers, s.pod_label); };
  if (rank(shape) > rank(survey_.objects)) survey_.objects = std::move(shape);
}

void ObjectSeries::ReadPodLabels(size_t source, const Series& series) {
  const PrometheusSchema::PodLabels& names = sources_[source];
  const auto* const pod = FindPod(series, names.namespace_label, names.pod_label);
  if (pod == nullptr) return;
  // An expression could not be narrowed to one cluster.
  for (const auto& [label, value] : schema_.filters) {
    const std::string_view own = series.Label(label);
    if (!own.empty() && !absl::EqualsIgnoreCase(own, value)) return;
  }
  std::map<std::string, std::string> folded;
  series.ForEachLabel([&](std::string_view name, std::string_view value) {
    if (absl::ConsumePrefix(&name, *names.prefix)) folded[FoldLabelKey(name)] = value;
  });
  if (!folded.empty()) labels_[pod->first].emplace(source, std::move(folded));
}

}  // namespace vpa::usage

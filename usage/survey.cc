#include "usage/survey.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/duration.h"
#include "base/text.h"
#include "kube/labels.h"
#include "model/resource.h"
#include "usage/promql.h"

namespace vpa::usage {
namespace {

using Names = std::set<std::string, std::less<>>;

constexpr size_t kMaxNamesShown = 40;
constexpr absl::Duration kShortestRange = absl::Hours(1);

// Today's kubelet; kubelets before 1.16; upstream's defaults.
constexpr std::pair<std::string_view, std::string_view> kPodAndContainerLabels[] = {
    {"pod", "container"}, {"pod_name", "container_name"}, {"pod_name", "name"}};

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

std::string Or(const std::string& given, std::string_view usual) {
  return given.empty() ? std::string(usual) : given;
}

template <typename Item, typename New>
void AddOnce(std::vector<Item>& items, const New& item) {
  if (std::find(items.begin(), items.end(), item) == items.end()) items.emplace_back(item);
}

void Remember(Names& names, std::string_view name) {
  if (names.size() <= kMaxNamesShown && !name.empty() && name != "__name__") names.emplace(name);
}

template <typename Range>
std::string List(const Range& all) {
  Names names;
  for (const std::string& name : all) Remember(names, Printable(name.substr(0, 100)));
  if (names.empty()) return "none";
  return absl::StrCat(absl::StrJoin(names, ", "), names.size() > kMaxNamesShown ? ", ..." : "");
}

// `first`, and the filters that apply to every series.
std::string Matchers(const PrometheusSchema& schema, std::string first) {
  for (const auto& [label, value] : schema.filters) {
    absl::StrAppend(&first, ",", promql::Is(label, value));
  }
  return first;
}

// Sends queries one after another, and explains an empty result.
template <typename Result>
class Inquiry : public net::Operation {
 public:
  using Done = absl::AnyInvocable<void(absl::StatusOr<Result>)>;

  Inquiry(PrometheusClient& client, const PrometheusOptions& options, absl::Time end, Done done)
      : client_(client),
        schema_(options.schema),
        start_(end - options.length),
        end_(end),
        done_(std::move(done)) {}

 protected:
  void OnCancel() override { pending_ = {}; }

  void AskNames(std::string endpoint, const std::string& match,
                absl::AnyInvocable<void(absl::StatusOr<Reply>)> then) {
    Query query = {std::move(endpoint)};
    if (!match.empty()) query.parameters.emplace_back("match[]", match);
    pending_ = client_.Run(query.Between(start_, end_), [](const Series&) {}, std::move(then));
  }

  std::string EmptyQuery(std::string_view query) const {
    return absl::StrCat("Prometheus has nothing for ", Printable(query), " in the ",
                        FormatPrometheusDuration(end_ - start_), " up to ",
                        absl::FormatTime("%FT%TZ", end_, absl::UTCTimeZone()));
  }

  // Ends with NotFound.
  void ExplainEmpty(std::string_view query) {
    message_ = EmptyQuery(query);
    AskNames("labels", schema_.memory_metric, [this](const absl::StatusOr<Reply>& labels) {
      if (!labels.ok()) return Finish(done_, absl::NotFoundError(message_));
      if (labels->names.empty()) {
        return EndWithNames("labels", "",
                            ". It has no such metric then; check --history-memory-metric. The "
                            "labels that it has are: ");
      }
      absl::StrAppend(&message_, ". The metric's labels are: ", List(labels->names));
      EndWithNames(NamespacesEndpoint(), schema_.memory_metric,
                   ". Its namespaces, by --container-namespace-label, are: ");
    });
  }

  std::string NamespacesEndpoint() const {
    return absl::StrCat("label/", schema_.namespace_label, "/values");
  }

  PrometheusClient& client_;
  const PrometheusSchema& schema_;
  const absl::Time start_;
  const absl::Time end_;
  Done done_;
  net::Pending pending_;

 private:
  void EndWithNames(std::string endpoint, const std::string& match, std::string_view lead) {
    AskNames(std::move(endpoint), match, [this, lead](const absl::StatusOr<Reply>& reply) {
      if (reply.ok()) absl::StrAppend(&message_, lead, List(reply->names));
      Finish(done_, absl::NotFoundError(message_));
    });
  }

  std::string message_;
};

class NamespaceLister : public Inquiry<std::vector<std::string>> {
 public:
  using Inquiry::Inquiry;

  void Start() {
    const std::string match = absl::StrCat(
        schema_.memory_metric, "{", Matchers(schema_, schema_.namespace_label + R"(!="")"), "}");
    AskNames(NamespacesEndpoint(), match, [this, match](absl::StatusOr<Reply> reply) {
      if (!reply.ok()) return Finish(done_, reply.status());
      if (reply->names.empty()) return ExplainEmpty(match);
      std::ranges::sort(reply->names);
      Finish(done_, std::move(reply->names));
    });
  }
};

class Surveyor : public Inquiry<Survey> {
 public:
  using Inquiry::Inquiry;

  void Start(std::string ns) {
    survey_.ns = std::move(ns);
    for (const auto& [pod, container] : kPodAndContainerLabels) {
      candidates_.push_back({Or(schema_.pod_label, pod), Or(schema_.container_label, container)});
    }
    const std::string own = InNamespace(schema_.namespace_label);
    Plan({schema_.memory_metric + "{" + own + "}", schema_.cpu_metric + "{" + own + "}"},
         [this](const Series& series) { ReadUsage(series); });
    Next();
  }

 private:
  // One way in which usage might be labelled.
  struct Candidate {
    std::string pod_label;
    std::string container_label;
    std::map<std::string, PodFacts, std::less<>> pods;
    model::PerResource<bool> seen = {};
  };
  struct Step {
    Query query;
    absl::Time start;
    absl::Time end;
    std::function<void(const Series&)> read;
  };

  std::string InNamespace(std::string_view label) const {
    return Matchers(schema_, promql::Is(label, survey_.ns));
  }

  void Plan(const std::vector<std::string>& selectors, std::function<void(const Series&)> read) {
    Query query = {"series"};
    for (const std::string& selector : selectors)
      query.parameters.emplace_back("match[]", selector);
    steps_.push_back({std::move(query), start_, end_, std::move(read)});
  }

  void Next() {
    if (steps_.empty()) return has_usage_ ? Finish(done_, std::move(survey_)) : ChooseLabels();
    const Step& step = steps_.front();
    pending_ = client_.Run(Query(step.query).Between(step.start, step.end), step.read,
                           [this](const absl::StatusOr<Reply>& reply) { EndStep(reply.status()); });
  }

  void EndStep(const absl::Status& status) {
    Step step = std::move(steps_.front());
    steps_.pop_front();
    if (absl::IsResourceExhausted(status) && step.query.endpoint == "series" &&
        step.end - step.start > kShortestRange) {
      const absl::Time middle = step.start + (step.end - step.start) / 2;
      steps_.push_front({step.query, middle, step.end, step.read});
      step.end = middle;
      steps_.push_front(std::move(step));
    } else if (absl::IsUnavailable(status) || (!status.ok() && !has_usage_)) {
      return Finish(done_, status);
    } else if (!status.ok()) {
      std::erase_if(
          steps_, [&](const Step& rest) { return rest.query.parameters == step.query.parameters; });
      client_.Warn(absl::StrCat(status.message(), "; matching old pods without it"));
    }
    Next();
  }

  void ReadUsage(const Series& series) {
    series.ForEachLabel([&](std::string_view name, std::string_view) { Remember(labels_, name); });
    Remember(jobs_, series.Label("job"));
    if (!schema_.job.empty() && series.Label("job") != schema_.job) return;
    for (Candidate& candidate : candidates_) {
      const std::string_view pod = series.Label(candidate.pod_label);
      const std::string_view container = series.Label(candidate.container_label);
      if (pod.empty() || container.empty() || container == "POD") continue;
      if (candidate.pods.size() > kMaxPodsInNamespace) return;
      AddOnce(candidate.pods[std::string(pod)].containers, container);
      candidate
          .seen[series.Label("__name__") == schema_.cpu_metric ? model::kCpu : model::kMemory] =
          true;
      return;
    }
  }

  std::string UsageMatchers(const Candidate& candidate) const {
    return absl::StrCat(schema_.job.empty() ? "" : promql::Is("job", schema_.job) + ",",
                        InNamespace(schema_.namespace_label), ",", candidate.pod_label, R"(!="",)",
                        candidate.container_label, R"(!="",)", candidate.container_label,
                        R"(!="POD")");
  }

  void ChooseLabels() {
    const auto chosen =
        std::ranges::find_if(candidates_, [](const Candidate& c) { return !c.pods.empty(); });
    const std::string matchers =
        UsageMatchers(chosen != candidates_.end() ? *chosen : candidates_.front());
    const auto query = [&](const std::string& metric) { return metric + "{" + matchers + "}"; };
    if (labels_.empty()) return ExplainEmpty(query(schema_.memory_metric));
    if (chosen == candidates_.end()) {
      return Finish(done_, absl::NotFoundError(absl::StrCat(
                               EmptyQuery(query(schema_.memory_metric)),
                               ". In that namespace the metric's labels are: ", List(labels_),
                               "; its jobs are: ", List(jobs_),
                               ". Check --container-pod-name-label, --container-name-label and "
                               "--prometheus-cadvisor-job-name")));
    }
    if (chosen->pods.size() > kMaxPodsInNamespace) {
      return Finish(done_, absl::InvalidArgumentError(absl::StrCat(
                               "namespace ", Quoted(survey_.ns), " has had over ",
                               kMaxPodsInNamespace, " pods; shorten --history-length")));
    }
    // With one of the two alone, the other would be recommended at its floor.
    for (const model::Resource resource : model::kResources) {
      if (chosen->seen[resource]) continue;
      return Finish(done_, absl::NotFoundError(absl::StrCat(
                               EmptyQuery(query(resource == model::kCpu ? schema_.cpu_metric
                                                                        : schema_.memory_metric)),
                               "; check --history-", model::kResourceNames[resource],
                               "-metric. The other metric's labels are: ", List(labels_))));
    }
    survey_.usage = {matchers, chosen->pod_label, chosen->container_label};
    survey_.catalog.pods = std::move(chosen->pods);
    candidates_.clear();
    has_usage_ = true;
    PlanObjects();
    PlanPodLabels();
    Next();
  }

  // A scrape that does not honour kube-state-metrics' labels renames those that clash.
  void PlanObjects() {
    std::vector<std::string_view> metrics = {"kube_pod_owner", "kube_pod_init_container_info",
                                             kRequestsMetric};
    for (const auto& parent : kParentMetrics) metrics.push_back(parent.metric);
    const std::string names = promql::IsAnyOf("__name__", metrics);
    Plan({"{" + names + "," + InNamespace("namespace") + R"(,exported_namespace=""})",
          "{" + names + "," + InNamespace("exported_namespace") + "}"},
         [this](const Series& series) { ReadObject(series); });
  }

  void ReadObject(const Series& series) {
    const auto actual = [&](std::string_view label) {
      const std::string exported = absl::StrCat("exported_", label);
      return series.Label(exported).empty() ? std::string(label) : exported;
    };
    const std::string_view metric = series.Label("__name__");
    const auto named = [&](std::string_view label) {
      return std::string(absl::StripPrefix(series.Label(label), "<none>"));
    };
    const Owner owner = {named("owner_kind"), named("owner_name")};
    const bool controls = series.Label("owner_is_controller") != "false";
    for (const auto& [parent_metric, kind, label] : kParentMetrics) {
      if (metric != parent_metric || !controls) continue;
      Owner& known = survey_.catalog.parents[{std::string(kind), named(label)}];
      known = std::max(known, owner);  // an owner beats none
      return;
    }
    PodFacts* pod = FindPod(series.Label(actual("pod")));
    if (pod == nullptr) return;
    if (metric == kRequestsMetric) {
      survey_.requests = {InNamespace(actual("namespace")), actual("pod"), actual("container")};
    } else if (metric == "kube_pod_init_container_info") {
      AddOnce(pod->init_containers, series.Label(actual("container")));
    } else if (metric == "kube_pod_owner" && controls) {
      pod->owner = std::max(pod->owner.value_or(owner), owner);
    }
  }

  void PlanPodLabels() {
    const PrometheusSchema::PodLabels& given = schema_.pod_labels;
    std::vector<PrometheusSchema::PodLabels> sources;
    std::vector<std::string> selectors;
    for (const PrometheusSchema::PodLabels& usual : kPodLabelSources) {
      const auto& source = sources.emplace_back(
          Or(given.query, usual.query), Or(given.namespace_label, usual.namespace_label),
          Or(given.pod_label, usual.pod_label), given.prefix ? given.prefix : usual.prefix);
      if (const auto selector = promql::Narrow(source.query, InNamespace(source.namespace_label))) {
        AddOnce(selectors, *selector);
      }
    }
    const auto read = [this, sources](const Series& series) {
      for (const auto& source : sources) ReadPodLabels(source, series);
    };
    if (!selectors.empty()) return Plan(selectors, read);
    const Query verbatim = {
        "query", {{"query", given.query}, {"time", absl::StrCat(absl::ToUnixSeconds(end_))}}};
    steps_.push_back({verbatim, start_, end_, read});
  }

  void ReadPodLabels(const PrometheusSchema::PodLabels& source, const Series& series) {
    PodFacts* pod = FindPod(series.Label(source.pod_label));
    if (pod == nullptr || series.Label(source.namespace_label) != survey_.ns) return;
    std::map<std::string, std::string_view> folded;
    series.ForEachLabel([&](std::string_view name, std::string_view value) {
      if (absl::ConsumePrefix(&name, *source.prefix)) folded[FoldLabelKey(name)] = value;
    });
    if (!folded.empty()) AddOnce(pod->labels, kube::Labels({folded.begin(), folded.end()}));
  }

  PodFacts* FindPod(std::string_view name) {
    const auto found = survey_.catalog.pods.find(name);
    return found != survey_.catalog.pods.end() ? &found->second : nullptr;
  }

  Survey survey_;
  std::deque<Step> steps_;
  std::vector<Candidate> candidates_;
  bool has_usage_ = false;
  // Of the usage metrics, to show if no candidate fits.
  Names labels_;
  Names jobs_;
};

}  // namespace

net::Pending ListNamespaces(PrometheusClient& client, const PrometheusOptions& options,
                            absl::Time end, NamespaceLister::Done done) {
  auto lister = std::make_shared<NamespaceLister>(client, options, end, std::move(done));
  lister->Start();
  return net::Pending(std::move(lister));
}

net::Pending SurveyNamespace(PrometheusClient& client, const PrometheusOptions& options,
                             std::string ns, absl::Time end, Surveyor::Done done) {
  auto surveyor = std::make_shared<Surveyor>(client, options, end, std::move(done));
  surveyor->Start(std::move(ns));
  return net::Pending(std::move(surveyor));
}

}  // namespace vpa::usage

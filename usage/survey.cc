#include "usage/survey.h"

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/duration.h"
#include "base/status.h"
#include "base/text.h"
#include "model/resource.h"
#include "usage/merge_check.h"
#include "usage/object_series.h"
#include "usage/promql.h"
#include "usage/series_scan.h"

namespace vpa::usage {
namespace {

using Names = std::set<std::string, std::less<>>;

constexpr size_t kMaxNamesShown = 40;
constexpr size_t kMaxNamespaces = 100'000;

// Today's kubelet; kubelets before 1.16; upstream's defaults.
constexpr std::pair<std::string_view, std::string_view> kPodAndContainerLabels[] = {
    {"pod", "container"}, {"pod_name", "container_name"}, {"pod_name", "name"}};

std::string Or(const std::string& given, std::string_view usual) {
  return given.empty() ? std::string(usual) : given;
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

// Sends queries one after another, and explains an empty result.
template <typename Result>
class QuerySequence : public net::Operation {
 public:
  using Done = absl::AnyInvocable<void(absl::StatusOr<Result>)>;

  QuerySequence(PrometheusClient& client, const PrometheusOptions& options, absl::Time end,
                Done done)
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

  // An error ends the sequence.
  void Scan(std::vector<Lookup> lookups, absl::AnyInvocable<void()> then) {
    pending_ = ScanSeries(client_, start_, end_, std::move(lookups),
                          [this, then = std::move(then)](const absl::Status& status) mutable {
                            status.ok() ? then() : Finish(done_, status);
                          });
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
      absl::StrAppend(&message_, lead, reply.ok() ? List(reply->names) : "not known");
      Finish(done_, absl::NotFoundError(message_));
    });
  }

  std::string message_;
};

class NamespaceLister : public QuerySequence<std::vector<std::string>> {
 public:
  using QuerySequence::QuerySequence;

  void Start() {
    match_ = absl::StrCat(schema_.memory_metric, "{",
                          promql::And(schema_.namespace_label + R"(!="")", schema_.filters), "}");
    AskNames(NamespacesEndpoint(), match_, [this](absl::StatusOr<Reply> reply) {
      if (absl::IsUnavailable(reply.status())) return Finish(done_, reply.status());
      if (!reply.ok() || reply->names.empty()) return ReadFromSeries();
      std::ranges::sort(reply->names);
      Finish(done_, std::move(reply->names));
    });
  }

 private:
  // Azure lists the values of no label but __name__.
  void ReadFromSeries() {
    const auto read = [this](const Series& series) {
      const std::string_view name = series.Label(schema_.namespace_label);
      if (!name.empty() && names_.size() <= kMaxNamespaces) names_.emplace(name);
    };
    Scan({{.selector = match_, .read = read, .in_windows = true}}, [this] {
      if (names_.empty()) return ExplainEmpty(match_);
      if (names_.size() > kMaxNamespaces) {
        return Finish(done_, absl::InvalidArgumentError(absl::StrCat(
                                 "there are over ", kMaxNamespaces, " namespaces; use -n")));
      }
      Finish(done_, std::vector<std::string>(names_.begin(), names_.end()));
    });
  }

  std::string match_;
  Names names_;
};

class Surveyor : public QuerySequence<Survey> {
 public:
  using QuerySequence::QuerySequence;

  // Memory is listed a window at a time, which every server answers in full, and CPU all at once.
  // If the two agree, the server needs no windows for the rest.
  void Start(std::string ns) {
    survey_.ns = std::move(ns);
    for (const auto& [usual_pod, usual_container] : kPodAndContainerLabels) {
      const std::string pod = Or(schema_.pod_label, usual_pod);
      const std::string container = Or(schema_.container_label, usual_container);
      std::vector<std::string> ignored = schema_.merged_labels;
      ignored.insert(ignored.end(), {schema_.namespace_label, pod, container});
      ignored.push_back("exported_" + schema_.namespace_label);  // see NoteRenamed
      candidates_.push_back({pod, container, {MergeCheck(ignored), MergeCheck(ignored)}});
    }
    Scan({UsageLookup(model::kCpu, false), UsageLookup(model::kMemory, true)}, [this] {
      in_windows_ = end_ - start_ > kSeriesWindow &&
                    std::ranges::any_of(candidates_, [](const Candidate& candidate) {
                      return candidate.with_cpu.size() < candidate.pods.size();
                    });
      if (!in_windows_) return ChooseLabels();
      Scan({UsageLookup(model::kCpu, true)}, [this] { ChooseLabels(); });
    });
  }

 private:
  // One way in which usage might be labelled.
  struct Candidate {
    std::string pod_label;
    std::string container_label;
    model::PerResource<MergeCheck> merge_checks;
    std::map<std::string, PodFacts, std::less<>> pods;
    absl::flat_hash_set<std::string_view> with_cpu;
    bool has_memory = false;
    std::set<std::string> renamed;  // flags that would read the labels that a scrape displaced
  };

  std::string InNamespace() const {
    return promql::And(promql::Is(schema_.namespace_label, survey_.ns), schema_.filters);
  }

  const std::string& MetricOf(model::Resource resource) const {
    return resource == model::kCpu ? schema_.cpu_metric : schema_.memory_metric;
  }

  Lookup UsageLookup(model::Resource resource, bool in_windows) {
    return {.selector = absl::StrCat(MetricOf(resource), "{", InNamespace(), "}"),
            .read = [this, resource](const Series& series) { ReadUsage(resource, series); },
            .in_windows = in_windows};
  }

  void ReadUsage(model::Resource resource, const Series& series) {
    series.ForEachLabel([&](std::string_view name, std::string_view) { Remember(labels_, name); });
    Remember(jobs_, series.Label("job"));
    if (!schema_.job.empty() && series.Label("job") != schema_.job) return;
    for (Candidate& candidate : candidates_) {
      const std::string_view pod = series.Label(candidate.pod_label);
      const std::string_view container = series.Label(candidate.container_label);
      if (pod.empty() || container.empty() || container == "POD") continue;
      if (candidate.pods.size() > kMaxPodsInNamespace) return;
      auto& [name, facts] = *candidate.pods.try_emplace(std::string(pod)).first;
      const auto place = std::ranges::lower_bound(facts.containers, container);
      if (place == facts.containers.end() || *place != container) {
        facts.containers.emplace(place, container);
      }
      if (resource == model::kCpu) candidate.with_cpu.insert(name);
      if (resource == model::kMemory) candidate.has_memory = true;
      candidate.merge_checks[resource].Add(name, container, series);
      NoteRenamed(series, candidate);
      return;
    }
  }

  // A scrape that does not honour cAdvisor's labels files every container under its own target.
  void NoteRenamed(const Series& series, Candidate& candidate) const {
    const std::pair<std::string_view, std::string_view> flags[] = {
        {"--container-namespace-label", schema_.namespace_label},
        {"--container-pod-name-label", candidate.pod_label},
        {"--container-name-label", candidate.container_label}};
    for (const auto& [flag, label] : flags) {
      for (const std::string& other :
           {absl::StrCat("exported_", label), absl::StrCat(label, "_name")}) {
        const std::string_view value = series.Label(other);
        if (value.empty() || value == series.Label(label)) continue;
        if (std::ranges::count(schema_.merged_labels, other) > 0) continue;
        candidate.renamed.insert(absl::StrCat(flag, "=", other));
        break;
      }
    }
  }

  std::string UsageMatchers(const Candidate& candidate) const {
    return absl::StrCat(schema_.job.empty() ? "" : promql::Is("job", schema_.job) + ",",
                        InNamespace(), ",", candidate.pod_label, R"(!="",)",
                        candidate.container_label, R"(!="",)", candidate.container_label,
                        R"(!="POD")");
  }

  std::string UsageSelector(model::Resource resource, const Candidate& candidate) const {
    return absl::StrCat(MetricOf(resource), "{", UsageMatchers(candidate), "}");
  }

  absl::Status CheckUsage(const Candidate& chosen) const {
    if (chosen.pods.empty()) {
      return absl::NotFoundError(
          absl::StrCat(EmptyQuery(UsageSelector(model::kMemory, chosen)),
                       ". In that namespace the metric's labels are: ", List(labels_),
                       "; its jobs are: ", List(jobs_),
                       ". Check --container-pod-name-label, --container-name-label and "
                       "--prometheus-cadvisor-job-name"));
    }
    if (!chosen.renamed.empty()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "a scrape has relabelled other containers' usage as that of namespace ",
          Quoted(survey_.ns), ". Read the original labels with ",
          absl::StrJoin(chosen.renamed, " "),
          ", or leave those series out with --prometheus-cadvisor-job-name or --prometheus-label. "
          "The jobs are: ",
          List(jobs_)));
    }
    if (chosen.pods.size() > kMaxPodsInNamespace) {
      return absl::InvalidArgumentError(absl::StrCat("namespace ", Quoted(survey_.ns),
                                                     " has had over ", kMaxPodsInNamespace,
                                                     " pods; shorten --history-length"));
    }
    // With one of the two alone, the other would be recommended at its floor.
    if (chosen.has_memory && !chosen.with_cpu.empty()) return absl::OkStatus();
    const model::Resource missing = chosen.with_cpu.empty() ? model::kCpu : model::kMemory;
    return absl::NotFoundError(absl::StrCat(
        EmptyQuery(UsageSelector(missing, chosen)), "; check --history-",
        model::kResourceNames[missing], "-metric. The other metric's labels are: ", List(labels_)));
  }

  void ChooseLabels() {
    const auto found =
        std::ranges::find_if(candidates_, [](const Candidate& c) { return !c.pods.empty(); });
    Candidate& chosen = found != candidates_.end() ? *found : candidates_.front();
    if (labels_.empty()) return ExplainEmpty(UsageSelector(model::kMemory, chosen));
    if (const absl::Status status = CheckUsage(chosen); !status.ok()) return Finish(done_, status);
    survey_.usage = {UsageMatchers(chosen), chosen.pod_label, chosen.container_label};
    survey_.catalog.pods = std::move(chosen.pods);
    objects_.emplace(schema_, in_windows_, survey_);
    Scan(objects_->PodLookups(), [this, &chosen] {
      Scan(objects_->ParentLookups(), [this, &chosen] {
        const absl::Status status = CheckWorkloads(chosen);
        if (status.ok()) return Finish(done_, std::move(survey_));
        Finish(done_, WithContext("in namespace " + Quoted(survey_.ns), status));
      });
    });
  }

  absl::Status CheckWorkloads(const Candidate& chosen) {
    const auto warn = [this](std::string_view message) { client_.Warn(message); };
    absl::Status objects = objects_->Finish(warn);
    for (const MergeCheck& merge_check : chosen.merge_checks) {
      RETURN_IF_ERROR(merge_check.Check(survey_.catalog, warn));
    }
    return objects;
  }

  Survey survey_;
  std::vector<Candidate> candidates_;
  bool in_windows_ = false;
  std::optional<ObjectSeries> objects_;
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

#include "recommender/inputs/external_metrics.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "kube/path.h"

namespace vpa::recommender {
namespace {

constexpr std::string_view kApiVersion = "external.metrics.k8s.io/v1beta1";

std::string_view ContainerOf(kube::Value item, std::string_view label) {
  const kube::Value labels = item.Get("metricLabels");
  if (!label.empty()) return labels.Get(label).String();
  for (const std::string_view usual : {"container", "container_name", "name"}) {
    // Where a series has the container's name, "name" is its id.
    if (const kube::Value value = labels.Get(usual); value.present()) return value.String();
  }
  return "";
}

}  // namespace

struct ExternalMetrics::PodReplies {
  std::string ns;
  std::string name;
  int replies_left = 0;
  // As upstream has it, a resource that a good reply lacks is 0.
  std::map<std::string, model::Usage, std::less<>> containers;
  model::PerResource<bool> failed = {};
  absl::Time time = absl::InfinitePast();
};

ExternalMetrics::ExternalMetrics(kube::Client& client, const Options& options, Cluster& cluster)
    : UsageSource(client),
      loop_(client.loop()),
      options_(options),
      cluster_(cluster),
      queue_(client, {.rate_limit = options.rate_limit, .workers = options.workers}) {}

void ExternalMetrics::Fetch(absl::AnyInvocable<void(absl::Status)> done) {
  ++stats().attempts;
  done_ = std::move(done);
  any_succeeded_ = false;
  first_error_ = absl::OkStatus();
  absl::flat_hash_set<const model::Pod*> asked;
  cluster_.ForEachVpa([&](const Vpa& vpa) {
    for (const model::Pod* pod : vpa.workload().pods()) {
      if (vpa.selector() && !AsTracked(pod).gone() && asked.insert(pod).second)
        Ask(vpa, pod->name());
    }
  });
  pods_left_ = asked.size();
  if (pods_left_ == 0) finish_ = loop_.After(absl::ZeroDuration(), [this] { Finish(); });
}

void ExternalMetrics::Ask(const Vpa& vpa, const std::string& pod) {
  const auto replies = std::make_shared<PodReplies>(std::string(vpa.ns()), pod);
  std::string selector = vpa.selector()->ToString();
  absl::StrAppend(&selector, selector.empty() ? "" : ",", "pod=", pod);
  for (const model::Resource resource : model::kResources) {
    const std::string metric = absl::AsciiStrToLower(options_.external_metrics->names[resource]);
    if (metric.empty()) continue;
    ++replies->replies_left;
    queue_.Push(0, [=, this] {
      // One pod that is never answered for must not hold up the loop for long.
      kube::Request request = {
          .path = absl::StrCat(kube::CollectionPath(kApiVersion, kube::Escape(metric), replies->ns),
                               "?labelSelector=", kube::Escape(selector)),
          .timeout = std::clamp(options_.interval / 2, absl::Seconds(5), absl::Seconds(30)),
          .retry = false};
      return RequestQueue::Job{std::move(request),
                               [=, this](const absl::StatusOr<kube::Value>& reply) {
                                 Read(resource, reply, *replies);
                                 if (--replies->replies_left > 0) return;
                                 Feed(*replies);
                                 if (--pods_left_ == 0) Finish();
                               }};
    });
  }
}

void ExternalMetrics::Read(model::Resource resource, const absl::StatusOr<kube::Value>& reply,
                           PodReplies& pod) {
  if (!reply.ok()) {
    pod.failed[resource] = true;
    first_error_.Update(reply.status());
    return Reject(pod, reply.status());
  }
  any_succeeded_ = true;
  reply->Get("items").ForEachElement([&](kube::Value item) {
    const std::string_view container =
        ContainerOf(item, options_.external_metrics->container_label);
    if (container.empty()) return;
    const absl::StatusOr<kube::Quantity> value = kube::Quantity::Parse(item.Get("value").String());
    const std::optional<absl::Time> time = item.Get("timestamp").Time();
    model::Amount& amount = pod.containers[std::string(container)][resource];
    if (value.ok() && time) {
      amount = model::AmountOf(resource, *value);
      pod.time = std::max(pod.time, *time);
    } else {
      amount = model::kMissing;
      Reject(pod, value.ok() ? absl::InvalidArgumentError("it has no timestamp") : value.status());
    }
  });
}

void ExternalMetrics::Reject(const PodReplies& pod, const absl::Status& status) {
  ++stats().rejected;
  LOG_EVERY_N_SEC(WARNING, 60) << "Skipped an external metric of pod " << pod.ns << "/" << pod.name
                               << ": " << status.message();
}

void ExternalMetrics::Feed(const PodReplies& pod) {
  TrackedPod* const tracked = cluster_.FindPod(pod.ns, pod.name);
  for (auto [container, usage] : pod.containers) {
    for (const model::Resource resource : model::kResources) {
      if (pod.failed[resource]) usage[resource] = model::kMissing;
    }
    AddSample(tracked, container, pod.time, model::ToReading(usage), loop_.clock().WallTime());
  }
}

void ExternalMetrics::Finish() {
  absl::Status status;
  if (!any_succeeded_ && !first_error_.ok()) {
    ++stats().failures;
    status = {first_error_.code(),
              absl::StrCat(first_error_.message(),
                           absl::IsPermissionDenied(first_error_)
                               ? "; grant list on those metrics in external.metrics.k8s.io"
                               : "; check the metrics adapter and the --external-metrics flags")};
  }
  std::exchange(done_, {})(status);
}

}  // namespace vpa::recommender

#include "cli/vpa_set.h"

#include "absl/log/globals.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "net/event_loop.h"
#include "recommender/targets/target_resolver.h"

namespace vpa::cli {

using recommender::kVpaApiVersion;
using recommender::kVpaResource;
using recommender::Vpa;

absl::Status VpaSet::Read(const std::string& name) {
  const auto add = [this](kube::Value object) { return Add(object); };
  const std::string& ns = kubectl_.ns();
  absl::Status status =
      name.empty() ? kubectl_.List(kVpaApiVersion, kVpaResource, ns, add)
                   : kubectl_.Get(kube::ObjectPath(kVpaApiVersion, kVpaResource, ns, name), add);
  if (!absl::IsNotFound(status)) return status;
  if (name.empty()) {
    return absl::NotFoundError(
        "this cluster has no VerticalPodAutoscaler type; install the CRDs, or check --context");
  }
  return absl::NotFoundError(absl::StrCat("there is no VPA ", Quoted(name), " in namespace ",
                                          Quoted(ns), "; `snug status -A` lists them"));
}

absl::Status VpaSet::Add(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  auto vpa = std::make_unique<Vpa>(meta.ns, meta.name, options_.engine);
  vpa->SetObject(recommender::ReadVpa(object),
                 std::make_shared<const engine::Settings>(
                     recommender::ReadSettings(object, options_.engine.model.memory)));
  RETURN_IF_ERROR(object.status());
  vpas_[{std::string(meta.ns), std::string(meta.name)}] = std::move(vpa);
  return absl::OkStatus();
}

absl::Status VpaSet::ResolveTargets() {
  // What these would log, they also return.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  recommender::Controllers controllers(kubectl_.client(), options_, kubectl_.ns());
  absl::Status obstacle;
  const auto settle = [&](Vpa* vpa) {
    const absl::StatusOr<const recommender::Controller*> target = controllers.TargetOf(*vpa);
    const absl::Status& status = target.status();
    if (absl::IsUnavailable(status) || absl::IsPermissionDenied(status)) {
      if (status.message().empty()) return false;
      obstacle.Update({status.code(), Printable(status.message())});
      return true;
    }
    vpa->SetResolved(status.message());
    if (target.ok()) {
      vpa->set_selector((*target)->selector);
      vpa->set_replicas((*target)->replicas);
    }
    if (vpa->selector()) indexes_[std::string(vpa->ns())].Add(*vpa);
    return true;
  };

  std::vector<Vpa*> waiting;
  for (const auto& [key, vpa] : vpas_) waiting.push_back(vpa.get());
  net::EventLoop& loop = kubectl_.client().loop();
  for (net::SteadyTime progressed = loop.Now();;) {
    if (std::erase_if(waiting, settle) > 0) progressed = loop.Now();
    if (waiting.empty()) return obstacle;
    if (loop.Since(progressed) > kubectl_.timeout()) {
      return absl::DeadlineExceededError("the targets did not arrive; raise --request-timeout");
    }
    net::Await<bool>(loop, [&](auto done) {
      return loop.After(absl::Milliseconds(10), [done] { done(true); });
    });
  }
}

Vpa* VpaSet::Find(std::string_view ns, std::string_view name) const {
  const auto found = vpas_.find({std::string(ns), std::string(name)});
  return found == vpas_.end() ? nullptr : found->second.get();
}

recommender::VpaList VpaSet::Matching(std::string_view ns, const kube::Labels& labels) const {
  const auto index = indexes_.find(ns);
  return index == indexes_.end() ? recommender::VpaList() : index->second.Matching(labels);
}

}  // namespace vpa::cli

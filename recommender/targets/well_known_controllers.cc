#include "recommender/targets/well_known_controllers.h"

#include <algorithm>

#include "absl/container/node_hash_map.h"
#include "absl/strings/str_format.h"
#include "base/interned.h"
#include "kube/labels.h"
#include "kube/object_meta.h"
#include "kube/pod.h"
#include "kube/selector.h"
#include "recommender/objects/container_status.h"

namespace vpa::recommender {
namespace {

using kube::Labels;
using kube::Selector;
using kube::Value;

template <int kFieldNumber>
void FromLabelSelector(Value spec, Controller& controller) {
  const Value selector = spec.Get(kFieldNumber, "selector");
  if (selector.present()) controller.SetSelector(Selector::Read(selector));
}

void FromLabelMap(Value spec, Controller& controller) {
  controller.SetSelector(Selector::Containing(Labels::Read(spec, 2, "selector")));
}

template <int kFieldNumber>
Value TemplateAt(Value spec) {
  return spec.Get(kFieldNumber, "template");
}

Value JobsTemplate(Value spec) { return TemplateAt<6>(spec.Get(5, "jobTemplate").Get(2, "spec")); }

void ReadGivenMemory(Value pod_template, Controller& controller) {
  for (const kube::PodView::Container& container : kube::PodView::Read(pod_template).containers) {
    const auto [requests, limits] = Resources::Read(container.resources());
    // A pod gets the limit as its request if it has none.
    const model::Amount bytes =
        requests[model::kMemory] > 0 ? requests[model::kMemory] : limits[model::kMemory];
    const auto kib =
        static_cast<uint32_t>(std::min<model::Amount>((bytes + 1023) / 1024, UINT32_MAX));
    if (kib > 0) controller.given_memory.push_back({model::PodSize::KeyOf(container.name), kib});
  }
}

void FromJobTemplate(Value spec, Controller& controller) {
  const Labels labels = Labels::Read(JobsTemplate(spec).Get(1, "metadata"), 11, "labels");
  if (!labels.empty()) controller.SetSelector(Selector::Containing(labels));
}

struct Kind {
  std::string_view name;
  std::string_view api_version;
  std::string_view resource;
  void (*read_selector)(Value spec, Controller& controller);
  Value (*pod_template)(Value spec);
  bool has_replicas = false;
};

constexpr Kind kKinds[] = {
    {"Deployment", "apps/v1", "deployments", FromLabelSelector<2>, TemplateAt<3>, true},
    {"StatefulSet", "apps/v1", "statefulsets", FromLabelSelector<2>, TemplateAt<3>, true},
    {"DaemonSet", "apps/v1", "daemonsets", FromLabelSelector<1>, TemplateAt<2>},
    {"ReplicaSet", "apps/v1", "replicasets", FromLabelSelector<2>, TemplateAt<3>, true},
    {"Job", "batch/v1", "jobs", FromLabelSelector<4>, TemplateAt<6>},
    {"CronJob", "batch/v1", "cronjobs", FromJobTemplate, JobsTemplate},
    {"ReplicationController", "v1", "replicationcontrollers", FromLabelMap, TemplateAt<3>, true},
};

}  // namespace

class WellKnownControllers::Table : public kube::Store {
 public:
  Table(kube::Client& client, const Kind& kind, const std::string& ns,
        absl::flat_hash_set<std::string>& changed)
      : kind_(kind),
        changed_(changed),
        feed_(client,
              {.api_version = std::string(kind.api_version),
               .resource = std::string(kind.resource),
               .ns = ns},
              *this) {}

  absl::StatusOr<const Controller*> Find(std::string_view ns, std::string_view name) const {
    if (!feed_.synced()) {
      return feed_.stats().failures > 0 ? NotKnownYet(feed_.status()) : NotKnownYet();
    }
    if (const auto found = controllers_.find(Name(ns, name)); found != controllers_.end())
      return &found->second;
    return absl::NotFoundError(
        absl::StrFormat("%s %s does not exist", kind_.name, kube::FullName(ns, name)));
  }

  void BeginList() override { ++epoch_; }

  void EndList() override {
    absl::erase_if(controllers_, [&](const auto& entry) {
      if (entry.second.list_epoch == epoch_) return false;
      changed_.emplace(entry.first.first.view());
      return true;
    });
  }

  absl::Status Upsert(Value object) override {
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
    Controller controller = {.owner = OwnerOf(meta), .list_epoch = epoch_};
    const Value spec = object.Get(2, "spec");
    kind_.read_selector(spec, controller);
    ReadGivenMemory(kind_.pod_template(spec), controller);
    if (kind_.has_replicas) {
      controller.replicas =
          static_cast<int32_t>(std::clamp<int64_t>(spec.Get(1, "replicas").Int(), 0, INT32_MAX));
    }
    if (object.status().ok()) {
      controllers_[{Interned(meta.ns), Interned(meta.name)}] = std::move(controller);
      changed_.emplace(meta.ns);
    } else if (const auto known = controllers_.find(Name(meta.ns, meta.name));
               known != controllers_.end()) {
      known->second.list_epoch = epoch_;  // unreadable is not gone
    }
    return object.status();
  }

  absl::Status Remove(Value object) override {
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
    controllers_.erase(Name(meta.ns, meta.name));
    changed_.emplace(meta.ns);
    return object.status();
  }

 private:
  // A namespace and a name.
  using Name = std::pair<std::string_view, std::string_view>;
  struct Hash {
    using is_transparent = void;
    size_t operator()(const Name& name) const { return absl::HashOf(name); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const Name& a, const Name& b) const { return a == b; }
  };

  const Kind& kind_;
  absl::flat_hash_set<std::string>& changed_;
  absl::node_hash_map<std::pair<Interned, Interned>, Controller, Hash, Equal> controllers_;
  uint16_t epoch_ = 0;
  kube::Feed feed_;
};

WellKnownControllers::WellKnownControllers(kube::Client& client, std::string ns)
    : client_(client), ns_(std::move(ns)), tables_(std::size(kKinds)) {}

WellKnownControllers::~WellKnownControllers() = default;

bool WellKnownControllers::Covers(std::string_view kind) {
  return std::ranges::find(kKinds, kind, &Kind::name) != std::end(kKinds);
}

absl::StatusOr<const Controller*> WellKnownControllers::Find(std::string_view ns,
                                                             std::string_view kind,
                                                             std::string_view name) {
  const Kind* const found = std::ranges::find(kKinds, kind, &Kind::name);
  std::unique_ptr<Table>& table = tables_[found - kKinds];
  if (!table) table = std::make_unique<Table>(client_, *found, ns_, changed_);
  return table->Find(ns, name);
}

}  // namespace vpa::recommender

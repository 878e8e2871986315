#include "tests/service/rig.h"

#include <cmath>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "checkpoint/format.h"
#include "kube/object_meta.h"
#include "kube/quantity.h"
#include "recommender/recommender.h"
#include "recommender/telemetry/series.h"

namespace vpa::recommender {
namespace {

// Null if there is nothing there.
Json At(const Json& object, const std::string& pointer) {
  const Json::json_pointer path(pointer);
  return object.contains(path) ? object.at(path) : Json();
}

class ApiListener : public api::Listener {
 public:
  void SetBackend(api::Backend* served) override { backend = served; }
  void Changed(const api::Name& /*name*/) override {}
  void Removed(const api::Name& name) override { removed.push_back(name.name); }

  api::Backend* backend = nullptr;
  std::vector<std::string> removed;
};

}  // namespace

struct Rig::Process {
  explicit Process(Rig& rig)
      : client(rig.server.Connect()),
        recommender(
            *client, rig.options, telemetry, health, [&rig] { return rig.may_write; }, &listener) {}

  Telemetry telemetry;
  // Asking the registry for a series that it has gives that series.
  const SeriesMaker make{telemetry.registry()};
  const prometheus::Counter& loops = make.Counter("snug_loops_total", "").Add({});
  const prometheus::Counter& kills =
      make.Counter("snug_oom_kills_total", "").Add({{"outcome", "counted"}});
  Health health{Health::Limits()};
  ApiListener listener;
  bool shut_down = false;
  std::unique_ptr<kube::Client> client;
  Recommender recommender;
};

Rig::Rig() = default;
Rig::~Rig() = default;

void Rig::AddApp(std::string_view app) {
  server.Put("deployments", DeploymentJson(app));
  server.Put(kVpaResource, VpaJson(app));
  server.Put("pods", PodJson({.app = app}));
  SetUsage(app, 500, kGi);
}

void Rig::SetUsage(std::string_view app, model::Amount millicores, model::Amount bytes) {
  server.SetUsage(kShop, absl::StrCat(app, "-0"), {millicores, bytes});
}

void Rig::Kill(std::string_view app) {
  server.Put("pods", PodJson({.app = app, .oom_killed = clock.WallTime()}));
}

void Rig::SetPublishedMemory(std::string_view vpa, model::Amount bytes) {
  server.Edit(kVpaResource, kShop, vpa,
              absl::StrFormat(R"({"status":{"recommendation":{"containerRecommendations":[{
                  "containerName":"app","target":{"cpu":"10m","memory":"%1$d"},
                  "uncappedTarget":{"cpu":"10m","memory":"%1$d"}}]}}})",
                              bytes));
}

void Rig::Start() {
  process_.reset();
  process_ = std::make_unique<Process>(*this);
}

void Rig::RunLoops(int count) {
  const double wanted = process_->loops.Value() + count;
  CHECK(clock.AdvanceUntil([&] { return process_->loops.Value() >= wanted; },
                           count * options.interval + absl::Minutes(5)))
      << "the loop has stopped";
  clock.Advance(absl::Seconds(1));
}

bool Rig::Shutdown() {
  process_->recommender.Shutdown([this] { process_->shut_down = true; });
  return clock.AdvanceUntil([&] { return process_->shut_down; }, absl::Seconds(23));
}

void Rig::Crash() { process_.reset(); }

model::Amount Rig::Published(std::string_view vpa, model::Resource resource,
                             std::string_view field) const {
  const Json text = At(server.Get(kVpaResource, kShop, vpa),
                       absl::StrCat("/status/recommendation/containerRecommendations/0/", field,
                                    "/", model::kResourceNames[resource]));
  if (text.is_null()) return 0;
  const kube::Quantity amount = kube::Quantity::Parse(text.get<std::string>()).value();
  return resource == model::kCpu ? amount.Milli() : amount.Units();
}

bool Rig::HasCondition(std::string_view vpa, std::string_view type) const {
  for (const Json& condition : At(server.Get(kVpaResource, kShop, vpa), "/status/conditions")) {
    if (condition.value("type", "") == type) return condition.value("status", "") == "True";
  }
  return false;
}

std::vector<std::string> Rig::CheckpointNames() const {
  std::vector<std::string> names;
  for (const Json& object : server.All(kCheckpointResource)) {
    names.push_back(At(object, "/metadata/name").get<std::string>());
  }
  return names;
}

int64_t Rig::SavedSamples(std::string_view checkpoint) const {
  const Json count =
      At(server.Get(kCheckpointResource, kShop, checkpoint), "/status/totalSamplesCount");
  return count.is_null() ? 0 : count.get<int64_t>();
}

std::unique_ptr<engine::Workload> Rig::Saved(std::string_view vpa) const {
  auto workload = std::make_unique<engine::Workload>(options.engine);
  workload->AddContainer("app");
  kube::Document document;
  for (const Json& stored : server.All(kCheckpointResource)) {
    const std::string text = ToText(stored);
    const kube::Value object = document.Parse(kube::Encoding::kJson, text).value();
    if (object.Get("spec").Get("vpaObjectName").String() != vpa) continue;
    absl::StatusOr<checkpoint::Decoded> decoded =
        checkpoint::Decode(object.Get("status"),
                           kube::ObjectMeta::Of(object).Annotation(checkpoint::kStateAnnotation));
    if (!decoded.ok()) continue;
    CHECK_OK(workload->Restore(object.Get("spec").Get("containerName").String(),
                               std::move(decoded->snapshot), clock.WallTime()));
  }
  return workload;
}

std::vector<std::string> Rig::EventReasons() const {
  std::vector<std::string> reasons;
  for (const Json& event : server.All("events")) reasons.push_back(event.value("reason", ""));
  return reasons;
}

double Rig::Metric(std::string_view series) const {
  const std::string text = process_->telemetry.Render();
  const std::string lead = absl::StrCat("\n", series, " ");
  const size_t found = text.find(lead);
  return found == std::string::npos ? NAN : std::stod(text.substr(found + lead.size(), 40));
}

int64_t Rig::CountedKills() const { return std::llround(process_->kills.Value()); }

absl::Status Rig::CheckHealth() const { return process_->health.Check(clock.Steady()); }

absl::StatusOr<api::WorkloadView> Rig::Find(std::string_view vpa) const {
  const api::Backend* const backend = process_->listener.backend;
  if (backend == nullptr) return absl::UnavailableError("not serving");
  return backend->Find({std::string(kShop), std::string(vpa)});
}

const model::History& Rig::history(std::string_view vpa) const {
  const model::History* const found = Find(vpa).value().workload->Find("app");
  CHECK(found != nullptr) << vpa << " has no history";
  return *found;
}

const std::vector<std::string>& Rig::removed() const { return process_->listener.removed; }

}  // namespace vpa::recommender

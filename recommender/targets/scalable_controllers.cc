#include "recommender/targets/scalable_controllers.h"

#include <algorithm>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "kube/selector.h"

namespace vpa::recommender {
namespace {

// Loops between reads. An owner matters only for whether it is scalable, which hardly changes.
constexpr int kTargetLoops = 5;
constexpr int kOwnerLoops = 15;

bool IsTemporary(const absl::Status& status) {
  return !status.ok() && !absl::IsNotFound(status) && !absl::IsPermissionDenied(status) &&
         !absl::IsInvalidArgument(status);
}

absl::StatusOr<Controller> ReadScale(kube::Value scale) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(scale);
  const std::string_view selector = scale.Get("status").Get("selector").String();
  Controller controller = {.owner = OwnerOf(meta)};
  if (!scale.status().ok()) return absl::DataLossError(scale.status().message());
  controller.SetSelector(
      selector.empty()
          ? absl::InvalidArgumentError(absl::StrFormat(
                "resource %s/%s has an empty selector for scale sub-resource", meta.ns, meta.name))
          : kube::Selector::Parse(selector));
  return controller;
}

}  // namespace

ScalableControllers::ScalableControllers(kube::Client& client, const Options& options)
    : discovery_(client, {.max_age = 5 * std::max(options.interval, absl::Seconds(1)),
                          .max_age_on_miss = std::min(options.interval, absl::Seconds(10))}),
      queue_(client, {.rate_limit = options.rate_limit, .workers = options.workers}),
      stats_(client.RegisterFeed("scale")) {}

absl::StatusOr<const Controller*> ScalableControllers::Find(std::string_view ns,
                                                            const ObjectRef& ref, bool is_target) {
  const std::string_view group = kube::GroupOf(ref.api_version);
  std::shared_ptr<Entry>& entry =
      entries_[absl::StrCat(ns, "/", group, "/", ref.kind, "/", ref.name)];
  if (!entry) {
    entry = std::make_shared<Entry>();
    entry->ns = ns;
    entry->group = group;
    entry->kind = ref.kind;
    entry->name = ref.name;
    entry->loops_left = 1 + static_cast<int>(entries_.size() % kTargetLoops);  // spreads the reads
    Fetch(*entry);
  }
  entry->asked = true;
  entry->asked_as_target |= is_target;
  RETURN_IF_ERROR(entry->answer.status());
  return &*entry->answer;
}

void ScalableControllers::EndLoop() {
  absl::erase_if(entries_, [](const auto& entry) { return !entry.second->asked; });
  for (const auto& [key, entry] : entries_) {
    const bool unanswered = absl::IsUnavailable(entry->answer.status());
    if (!entry->fetching && (--entry->loops_left <= 0 || unanswered)) {
      entry->loops_left = entry->asked_as_target ? kTargetLoops : kOwnerLoops;
      Fetch(*entry);
    }
    entry->asked = entry->asked_as_target = false;
  }
}

void ScalableControllers::Fetch(Entry& entry) {
  entry.fetching = true;
  ++stats_.attempts;
  entry.discovering = discovery_.Find(
      entry.group, entry.kind, [this, &entry](const absl::StatusOr<kube::Resource>& resource) {
        if (absl::IsNotFound(resource.status())) {  // unlike a missing object, always an error
          return Settle(entry, absl::InvalidArgumentError(resource.status().message()));
        }
        if (!resource.ok()) return Settle(entry, NotKnownYet(resource.status()));
        std::string path =
            kube::ObjectPath(resource->api_version, resource->name, entry.ns, entry.name) +
            "/scale";
        const int priority = absl::IsUnavailable(entry.answer.status()) ? 0 : 1;
        queue_.Push(priority,
                    [this, weak = entry.weak_from_this(),
                     path = std::move(path)]() -> std::optional<RequestQueue::Job> {
                      if (weak.expired()) return std::nullopt;
                      return RequestQueue::Job{
                          {.path = path}, [this, weak](absl::StatusOr<kube::Value> scale) {
                            if (const auto alive = weak.lock()) {
                              Settle(*alive, scale.ok() ? ReadScale(*scale) : scale.status());
                            }
                          }};
                    });
      });
}

void ScalableControllers::Settle(Entry& entry, absl::StatusOr<Controller> answer) {
  entry.fetching = false;
  if (!IsTemporary(answer.status())) {
    entry.answer = std::move(answer);
    return;
  }
  ++stats_.failures;
  LOG_EVERY_N_SEC(WARNING, 60) << "Cannot read the scale of " << entry.kind << " " << entry.ns
                               << "/" << entry.name
                               << ", will retry: " << answer.status().message();
  if (absl::IsUnavailable(entry.answer.status())) entry.answer = NotKnownYet(answer.status());
}

}  // namespace vpa::recommender

#include "recommender/nodes/machineset_sync.h"

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "kube/object_meta.h"

namespace vpa::recommender {
namespace {

constexpr absl::Duration kRoundDelay = absl::Seconds(1);

}  // namespace

MachineSetSync::MachineSetSync(kube::Client& client, const Options& options,
                               std::function<bool()> may_write)
    : loop_(client.loop()),
      interval_(options.interval),
      log_(capacity::kMachineApi, "machinesets", ""),
      queue_(client, {.rate_limit = options.rate_limit, .may_send = std::move(may_write)}),
      feed_(client,
            {.api_version = std::string(capacity::kMachineApi),
             .resource = "machinesets",
             .accept = kube::Accept::kJson},
            *this) {}

void MachineSetSync::BeginList() {
  for (auto& [key, entry] : sets_) entry.listed = false;
}

void MachineSetSync::EndList() {
  absl::erase_if(sets_, [](const auto& pair) { return !pair.second.listed; });
}

absl::Status MachineSetSync::Upsert(kube::Value object) {
  capacity::MachineSet set = capacity::MachineSet::Read(object);
  RETURN_IF_ERROR(object.status());
  const std::string key = kube::ObjectMeta::Of(object).FullName();
  Entry& entry = sets_[key];
  std::vector<capacity::Finding> findings = capacity::CheckAnnotations(set.annotations);
  for (const capacity::Finding& finding : findings) {
    LOG_IF(WARNING, finding.kind == capacity::Finding::Kind::kMalformed &&
                        std::ranges::count(entry.findings, finding) == 0)
        << "Leaving the malformed " << finding.key << " of MachineSet " << key
        << " alone: " << finding.message;
  }
  entry.set = std::move(set);
  entry.findings = std::move(findings);
  entry.listed = true;
  entry.due = !capacity::Repairs(entry.findings).empty();
  if (entry.due) ScheduleRound(std::min(interval_, kRoundDelay));
  return absl::OkStatus();
}

absl::Status MachineSetSync::Remove(kube::Value object) {
  sets_.erase(kube::ObjectMeta::Of(object).FullName());
  return object.status();
}

void MachineSetSync::ScheduleRound(absl::Duration delay) {
  if (round_.active()) return;
  round_ = loop_.After(delay, [this] {
    for (auto& [key, entry] : sets_) {
      if (!entry.due || std::exchange(entry.writing, true)) continue;
      queue_.Push(0, [this, key = key] { return Write(key); });
    }
  });
}

std::optional<RequestQueue::Job> MachineSetSync::Write(const std::string& key) {
  const auto found = sets_.find(key);
  if (found == sets_.end()) return std::nullopt;
  Entry& entry = found->second;
  entry.writing = std::exchange(entry.due, false);
  if (!entry.writing) return std::nullopt;
  const capacity::Annotations repairs = capacity::Repairs(entry.findings);
  return RequestQueue::Job{
      kube::MergePatch(capacity::PathOf(entry.set), capacity::AnnotationPatch(entry.set, repairs)),
      [this, key, repairs](const absl::StatusOr<kube::Value>& reply) {
        const absl::Status& status = reply.status();
        const bool failed = !status.ok() && !absl::IsAborted(status) && !absl::IsNotFound(status);
        if (failed) log_.Failed("patch", status);
        if (status.ok()) {
          log_.Recovered();
          LOG(INFO) << "Annotated MachineSet " << key << " with "
                    << absl::StrJoin(repairs, ", ", absl::PairFormatter("="));
        }
        const auto written = sets_.find(key);
        if (written == sets_.end()) return;
        written->second.writing = false;
        written->second.due |= failed && !capacity::Repairs(written->second.findings).empty();
        if (written->second.due) ScheduleRound(interval_);
      }};
}

}  // namespace vpa::recommender

#include "api/grpc/messages.h"

#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "engine/guards/guards.h"

namespace vpa::api {
namespace {

using google::protobuf::Timestamp;
using model::kCpu;
using model::kMemory;

// Each enum of the API is ours in the same order, after a zero for "unspecified".
template <typename Theirs, typename Ours>
constexpr Theirs ToEnum(Ours value) {
  return static_cast<Theirs>(static_cast<int>(value) + 1);
}
static_assert(std::size(engine::guards::kGuards) == pb::Reasons::Step_MAX);
static_assert(policy::kPolicyNames.size() == pb::Policy_MAX);
static_assert(policy::kRiskNames.size() == pb::Risk_MAX);

template <typename Ours>
std::optional<Ours> FromEnum(int value, int max) {
  if (value < 1 || value > max) return std::nullopt;
  return static_cast<Ours>(value - 1);
}

absl::Status CheckEnum(std::string_view field, int value, int max) {
  if (value >= 0 && value <= max) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(field, " ", value, " is unknown to this server"));
}

void WriteTime(absl::Time time, Timestamp& out) {
  const timespec parts = absl::ToTimespec(time);
  out.set_seconds(parts.tv_sec);
  out.set_nanos(static_cast<int32_t>(parts.tv_nsec));
}

absl::Time ReadTime(const Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

void WriteValues(const explain::Resource& own, pb::ResourceRecommendation& out) {
  out.set_target(own.target);
  out.set_lower_bound(own.lower);
  out.set_upper_bound(own.upper);
  out.set_uncapped_target(own.uncapped_target);
  out.set_target_quantity(own.target_quantity);
  out.set_confidence(own.confidence);
}

void WriteReasons(const explain::Resource& own, pb::Reasons& out) {
  out.set_basis(own.basis);
  out.set_basis_description(own.basis_description);
  out.set_percentile(own.percentile);
  out.set_usage(own.usage);
  out.set_margin(own.margin);
  out.set_estimate(own.estimate);
  out.set_floor(own.floor);
  out.set_decided_by(ToEnum<pb::Reasons::Step>(own.decided_by));
  out.set_bound_by(own.bound_by);
  if (own.guard.step != engine::Step::kEstimate) {
    out.set_guard(ToEnum<pb::Reasons::Step>(own.guard.step));
    out.set_guarded_target(own.guard.target);
  }
  out.set_higher_limit(own.higher_limit);
  for (const auto& [start, end, share] : own.histogram) {
    pb::Reasons::Bucket& bucket = *out.add_histogram();
    bucket.set_start(start);
    bucket.set_end(end);
    bucket.set_share(share);
  }
}

void WriteHistory(const explain::Container& container, pb::History& out) {
  if (container.first_sample != absl::InfinitePast()) {
    WriteTime(container.first_sample, *out.mutable_first_sample());
    WriteTime(container.last_sample, *out.mutable_last_sample());
  }
  out.set_samples(container.samples);
  for (const auto& [time, bumped_bytes] : container.kills) {
    pb::History::OomBump& kill = *out.add_oom_kills();
    WriteTime(time, *kill.mutable_time());
    kill.set_bumped_bytes(bumped_bytes);
  }
}

engine::Step ReadStep(pb::Reasons::Step step) {
  return FromEnum<engine::Step>(step, pb::Reasons::Step_MAX).value_or(engine::Step::kEstimate);
}

explain::Resource ReadResource(const pb::ResourceRecommendation& message) {
  const pb::Reasons& reasons = message.reasons();
  explain::Resource own = {.target = message.target(),
                           .lower = message.lower_bound(),
                           .upper = message.upper_bound(),
                           .uncapped_target = message.uncapped_target(),
                           .target_quantity = message.target_quantity(),
                           .confidence = message.confidence(),
                           .basis = reasons.basis(),
                           .basis_description = reasons.basis_description(),
                           .percentile = reasons.percentile(),
                           .usage = reasons.usage(),
                           .margin = reasons.margin(),
                           .estimate = reasons.estimate(),
                           .floor = reasons.floor(),
                           .decided_by = ReadStep(reasons.decided_by()),
                           .bound_by = reasons.bound_by(),
                           .guard = {ReadStep(reasons.guard()), reasons.guarded_target()},
                           .higher_limit = reasons.higher_limit()};
  for (const pb::Reasons::Bucket& bucket : reasons.histogram()) {
    own.histogram.push_back({bucket.start(), bucket.end(), bucket.share()});
  }
  return own;
}

explain::Container ReadContainer(const pb::ContainerRecommendation& message) {
  const pb::History& history = message.history();
  explain::Container container = {.name = message.name(), .samples = history.samples()};
  if (history.has_first_sample()) {
    container.first_sample = ReadTime(history.first_sample());
    container.last_sample = ReadTime(history.last_sample());
  }
  for (const pb::History::OomBump& kill : history.oom_kills()) {
    container.kills.push_back({ReadTime(kill.time()), kill.bumped_bytes()});
  }
  if (message.has_cpu()) container.resources[kCpu] = ReadResource(message.cpu());
  if (message.has_memory()) container.resources[kMemory] = ReadResource(message.memory());
  return container;
}

model::Usage ReadLimits(const pb::Amounts& amounts) {
  return {amounts.cpu_millicores(), amounts.memory_bytes()};
}

template <typename Message>
Batch::Item ReadItem(const Message& message) {
  return {.workload = message.workload(),
          .pod = message.pod(),
          .container = message.container(),
          .time = message.has_time() ? std::optional(ReadTime(message.time())) : std::nullopt};
}

}  // namespace

void Write(const Report& report, pb::View view, decltype(ServerSetup::summarize) summarize,
           pb::Recommendation& out) {
  const auto& [policy, risk, containers] = report.explanation;
  out.set_namespace_(report.ns);
  out.set_name(report.name);
  out.set_target_kind(report.target_kind);
  out.set_target_name(report.target_name);
  out.set_update_mode(report.update_mode);
  out.set_pods(report.pods);
  out.set_policy(ToEnum<pb::Policy>(policy));
  if (risk) out.set_risk(ToEnum<pb::Risk>(*risk));
  for (const explain::Container& container : containers) {
    pb::ContainerRecommendation& entry = *out.add_containers();
    entry.set_name(container.name);
    if (view != pb::VIEW_UNSPECIFIED) WriteHistory(container, *entry.mutable_history());
    for (const model::Resource resource : model::kResources) {
      if (!container.resources[resource]) continue;
      const explain::Resource& own = *container.resources[resource];
      auto& values = resource == kCpu ? *entry.mutable_cpu() : *entry.mutable_memory();
      WriteValues(own, values);
      if (view == pb::VIEW_UNSPECIFIED) continue;
      WriteReasons(own, *values.mutable_reasons());
      values.mutable_reasons()->set_summary(summarize(resource, own));
    }
  }
}

pb::IngestResponse ToMessage(const Receipt& receipt) {
  pb::IngestResponse out;
  out.set_accepted(receipt.accepted);
  out.set_repeated(receipt.repeated);
  out.set_rejected(receipt.rejected);
  for (const std::string& error : receipt.errors) out.add_errors(error);
  return out;
}

Report Read(const pb::Recommendation& message) {
  Report report = {.ns = message.namespace_(),
                   .name = message.name(),
                   .target_kind = message.target_kind(),
                   .target_name = message.target_name(),
                   .update_mode = message.update_mode(),
                   .pods = message.pods()};
  auto& [policy, risk, containers] = report.explanation;
  policy = FromEnum<policy::Kind>(message.policy(), pb::Policy_MAX).value_or(policy);
  risk = FromEnum<policy::Risk>(message.risk(), pb::Risk_MAX);
  for (const auto& container : message.containers()) containers.push_back(ReadContainer(container));
  return report;
}

absl::StatusOr<Filter> Read(const pb::Filter& message) {
  RETURN_IF_ERROR(CheckEnum("policy", message.policy(), pb::Policy_MAX));
  return Filter{message.namespace_(), message.name_prefix(),
                FromEnum<policy::Kind>(message.policy(), pb::Policy_MAX)};
}

absl::StatusOr<Tuning> Read(const pb::Settings& message) {
  RETURN_IF_ERROR(CheckEnum("policy", message.policy(), pb::Policy_MAX));
  RETURN_IF_ERROR(CheckEnum("risk", message.risk(), pb::Risk_MAX));
  Tuning tuning = {.policy = FromEnum<policy::Kind>(message.policy(), pb::Policy_MAX),
                   .risk = FromEnum<policy::Risk>(message.risk(), pb::Risk_MAX)};
  if (message.has_in_place()) tuning.in_place = message.in_place();
  if (message.has_cpu_percentile()) tuning.percentile[kCpu] = message.cpu_percentile();
  if (message.has_memory_percentile()) tuning.percentile[kMemory] = message.memory_percentile();
  if (message.has_margin()) tuning.margin = message.margin();
  for (const pb::ContainerPolicy& own : message.container_policies()) {
    Tuning::Container& container = tuning.containers.emplace_back(
        own.container(), own.off(), ReadLimits(own.min_allowed()), ReadLimits(own.max_allowed()));
    if (own.has_oom_bump_up_ratio()) container.oom_bump_ratio = own.oom_bump_up_ratio();
    if (own.has_oom_min_bump_up_bytes()) container.oom_min_bump_bytes = own.oom_min_bump_up_bytes();
    if (own.has_memory_aggregation_interval_seconds())
      container.window_seconds = own.memory_aggregation_interval_seconds();
  }
  tuning.sidecars.assign(message.native_sidecars().begin(), message.native_sidecars().end());
  return tuning;
}

absl::StatusOr<ListQuery> Read(const pb::ListRecommendationsRequest& message) {
  RETURN_IF_ERROR(CheckEnum("view", message.view(), pb::View_MAX));
  ASSIGN_OR_RETURN(Filter filter, Read(message.filter()));
  return ListQuery{
      std::move(filter), message.page_size(), message.page_token(),
      message.view() == pb::VIEW_FULL ? explain::Detail::kFull : explain::Detail::kBrief};
}

absl::StatusOr<Batch> Read(const pb::IngestRequest& message) {
  const int items = message.workloads_size() + message.samples_size() + message.oom_kills_size() +
                    message.delete_workloads_size();
  if (items > Batch::kMaxItems) {
    return absl::InvalidArgumentError(absl::StrCat("the batch has ", items, " items; send at most ",
                                                   Batch::kMaxItems, " in each"));
  }
  Batch batch = {.ns = message.namespace_(), .sync = message.sync()};
  for (const pb::IngestRequest::Workload& workload : message.workloads()) {
    ASSIGN_OR_RETURN(Tuning tuning, Read(workload.settings()));
    batch.workloads.push_back({workload.name(), std::move(tuning)});
  }
  for (const pb::IngestRequest::Sample& sample : message.samples()) {
    Batch::Item& item = batch.observations.emplace_back(ReadItem(sample));
    const pb::Amounts& usage = sample.usage();
    if (usage.has_cpu_millicores()) item.amounts[kCpu] = usage.cpu_millicores();
    if (usage.has_memory_bytes()) item.amounts[kMemory] = usage.memory_bytes();
    if (sample.has_request() || sample.has_limit()) {
      item.size = {ReadLimits(sample.request()), ReadLimits(sample.limit())};
    }
    if (sample.has_cpu_throttled()) item.throttled = sample.cpu_throttled();
    if (sample.has_cache_bytes()) item.cache_bytes = sample.cache_bytes();
  }
  for (const pb::IngestRequest::OomKill& kill : message.oom_kills()) {
    Batch::Item& item = batch.observations.emplace_back(ReadItem(kill));
    item.is_kill = true;
    item.amounts[kMemory] = kill.memory_bytes();
    if (kill.has_limit_bytes()) item.size = {.limit = {0, kill.limit_bytes()}};
  }
  batch.deletions.assign(message.delete_workloads().begin(), message.delete_workloads().end());
  return batch;
}

}  // namespace vpa::api

#include "api/input.h"

#include <algorithm>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"

namespace vpa::api {
namespace {

using model::kResources;
using model::Resource;

constexpr size_t kMaxErrors = 10;

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CheckAmount(Resource resource, model::Amount amount) {
  if (amount >= 0 && amount <= model::kMaxAmount) return absl::OkStatus();
  return Invalid(kAmountFields[resource], " is ", amount, ", but must be from 0 to 1e14");
}

absl::Status CheckContainer(const Tuning::Container& container) {
  RETURN_IF_ERROR(CheckName("container", container.name));
  for (const Resource resource : kResources) {
    const model::Amount max = container.max_allowed[resource];
    RETURN_IF_ERROR(CheckAmount(resource, container.min_allowed[resource]));
    RETURN_IF_ERROR(CheckAmount(resource, max));
    if (max > 0 && container.min_allowed[resource] > max) {
      return Invalid("min_allowed is above max_allowed for ", kAmountFields[resource]);
    }
  }
  if (const double ratio = container.oom_bump_ratio.value_or(1); !(ratio >= 1 && ratio <= 1000)) {
    return Invalid("oom_bump_up_ratio is ", ratio, ", but must be from 1 to 1000; 1.2 adds 20%");
  }
  const absl::Duration window = absl::Seconds(container.window_seconds.value_or(1));
  if (window <= absl::ZeroDuration() || window > kLongestDuration) {
    return Invalid("memory_aggregation_interval_seconds must be from a second to 20 years");
  }
  return WithContext("oom_min_bump_up_bytes",
                     CheckAmount(model::kMemory, container.oom_min_bump_bytes.value_or(0)));
}

absl::Status CheckObservation(const Batch::Item& item) {
  RETURN_IF_ERROR(CheckName("pod", item.pod));
  RETURN_IF_ERROR(CheckName("container", item.container));
  for (const Resource resource : kResources) {
    RETURN_IF_ERROR(CheckAmount(resource, item.amounts[resource].value_or(0)));
    if (!item.size) continue;
    RETURN_IF_ERROR(WithContext("request", CheckAmount(resource, item.size->request[resource])));
    RETURN_IF_ERROR(WithContext("limit", CheckAmount(resource, item.size->limit[resource])));
  }
  RETURN_IF_ERROR(
      WithContext("cache_bytes", CheckAmount(model::kMemory, item.cache_bytes.value_or(0))));
  if (const double share = item.throttled.value_or(0); !(share >= 0 && share <= 1)) {
    return Invalid("cpu_throttled is ", share, ", but must be from 0 to 1; 0.25 is a quarter");
  }
  if (item.is_kill && !item.time) return Invalid("it needs a time");
  if (!item.amounts[model::kCpu] && !item.amounts[model::kMemory]) {
    return Invalid("its usage has neither cpu_millicores nor memory_bytes");
  }
  return absl::OkStatus();
}

void CountResult(const absl::Status& result, absl::FunctionRef<std::string()> describe,
                 Receipt& receipt) {
  ++(result.ok() ? receipt.accepted : receipt.rejected);
  if (result.ok() || receipt.errors.size() >= kMaxErrors) return;
  receipt.errors.push_back(absl::StrCat(describe(), ": ", result.message()));
}

}  // namespace

absl::Status CheckName(std::string_view field, std::string_view name) {
  if (name.empty()) return Invalid(field, " is required");
  if (name.size() <= kMaxNameBytes && Printable(name) == name) return absl::OkStatus();
  return Invalid(field, " ", Quoted(name), " must be printable text of at most ", kMaxNameBytes,
                 " bytes");
}

absl::Status Check(const Tuning& tuning) {
  for (const Resource resource : kResources) {
    const double percentile = tuning.percentile[resource].value_or(1);
    if (percentile > 0 && percentile <= 1) continue;
    return Invalid(model::kResourceNames[resource], "_percentile is ", percentile,
                   ", but must be above 0 and at most 1; 0.9 is the 90th");
  }
  if (const double margin = tuning.margin.value_or(0); !(margin >= 0 && margin <= 10)) {
    return Invalid("margin is ", margin, ", but must be from 0 to 10; 0.15 is 15%");
  }
  if (std::max(tuning.containers.size(), tuning.sidecars.size()) > kMaxContainers) {
    return Invalid("there are more than ", kMaxContainers,
                   " container_policies or native_sidecars");
  }
  for (const std::string& name : tuning.sidecars)
    RETURN_IF_ERROR(CheckName("native_sidecars", name));
  for (const Tuning::Container& container : tuning.containers) {
    RETURN_IF_ERROR(WithContext("container_policies", CheckContainer(container)));
  }
  return absl::OkStatus();
}

void Apply(const Tuning& tuning, engine::Settings& settings) {
  if (tuning.policy) settings.policy.kind = tuning.policy;
  if (tuning.risk) settings.policy.risk = tuning.risk;
  if (tuning.in_place) {
    settings.update_mode =
        *tuning.in_place ? engine::UpdateMode::kInPlace : engine::UpdateMode::kRecreate;
  }

  // Later values win, so these hide a VPA's annotations.
  std::vector<policy::ClassicOverride>& classic = settings.policy.classic;
  if (tuning.margin) classic.push_back({.value = *tuning.margin});
  for (const Resource resource : kResources) {
    if (const std::optional<double>& value = tuning.percentile[resource]) {
      classic.push_back(
          {"", &policy::ClassicOptions::Resource::target_percentile, resource, *value});
    }
  }

  if (!tuning.containers.empty()) settings.containers.clear();
  for (const Tuning::Container& container : tuning.containers) {
    engine::ContainerPolicy& own = settings.containers.emplace_back(container.name, container.off);
    for (const Resource resource : kResources) {
      const model::Amount min = container.min_allowed[resource];
      const model::Amount max = container.max_allowed[resource];
      if (min > 0) own.min_allowed[resource] = QuantityOf(resource, min);
      if (max > 0) own.max_allowed[resource] = QuantityOf(resource, max);
    }
  }
}

engine::Settings SettingsOf(const Tuning& tuning, const model::MemoryRules& defaults) {
  engine::Settings settings = {.sidecars = tuning.sidecars};
  Apply(tuning, settings);
  for (const Tuning::Container& own : tuning.containers) {
    model::MemoryRules& rules = settings.memory_rules.emplace_back(own.name, defaults).rules;
    rules.oom_bump_ratio = own.oom_bump_ratio.value_or(rules.oom_bump_ratio);
    if (own.oom_min_bump_bytes)
      rules.oom_min_bump_bytes = static_cast<double>(*own.oom_min_bump_bytes);
    if (own.window_seconds) rules.window = std::chrono::seconds(*own.window_seconds);
  }
  return settings;
}

Receipt DropInvalid(Batch& batch, absl::Time now) {
  Receipt receipt;
  const auto refuse = [&](const auto& item, const absl::Status& status) {
    if (!status.ok()) Count(item, status, receipt);
    return !status.ok();
  };
  std::erase_if(batch.workloads, [&](const Batch::Workload& item) {
    return refuse(item.name, CheckName("name", item.name)) || refuse(item.name, Check(item.tuning));
  });
  std::erase_if(batch.observations,
                [&](const auto& item) { return refuse(item, CheckObservation(item)); });
  for (Batch::Item& item : batch.observations) item.time = item.time.value_or(now);
  std::ranges::stable_sort(batch.observations, {}, [](const auto& item) { return *item.time; });
  return receipt;
}

void Count(std::string_view item, const absl::Status& result, Receipt& receipt) {
  CountResult(result, [&] { return absl::StrCat("workload ", Quoted(item)); }, receipt);
}

void Count(const Batch::Item& item, const absl::Status& result, Receipt& receipt) {
  const auto describe = [&] {
    return absl::StrCat(item.is_kill ? "OOM kill" : "sample", " of container ",
                        Quoted(item.container), " in pod ", Quoted(item.pod));
  };
  CountResult(result, describe, receipt);
}

void Count(const Batch::Item& item, model::Outcome outcome, Receipt& receipt) {
  switch (outcome) {
    case model::Outcome::kUntracked:
      return Count(item, Invalid("no such container is being followed"), receipt);
    case model::Outcome::kFuture:
      return Count(item, Invalid("it is dated far in the future; check the clock"), receipt);
    case model::Outcome::kStale:
      return Count(item, Invalid("it is too old to count"), receipt);
    case model::Outcome::kRepeated:
      ++receipt.repeated;
      return;
    case model::Outcome::kCounted:
      ++receipt.accepted;
  }
}

model::Observation ObservationOf(const Batch::Item& sample) {
  auto observed =
      model::Observation::Of({sample.amounts[model::kCpu].value_or(model::kMissing),
                              sample.amounts[model::kMemory].value_or(model::kMissing)});
  observed.SetThrottled(sample.throttled.value_or(model::kMissing));
  observed.SetCache(sample.cache_bytes.value_or(model::kMissing));
  return observed;
}

model::OomKill KillOf(const Batch::Item& kill) {
  return {
      .time = *kill.time,
      .id = model::KillId(*kill.time),  // so that it counts once if a pod reports it too
      .memory_bytes = *kill.amounts[model::kMemory],
      .limit_bytes = kill.size ? kill.size->limit[model::kMemory] : *kill.amounts[model::kMemory]};
}

}  // namespace vpa::api

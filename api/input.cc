#include "api/input.h"

#include <algorithm>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "policy/recommend.h"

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
  return absl::OkStatus();
}

absl::Status CheckObservation(const Batch::Observation& item) {
  RETURN_IF_ERROR(CheckName("pod", item.pod));
  RETURN_IF_ERROR(CheckName("container", item.container));
  for (const Resource resource : kResources) {
    RETURN_IF_ERROR(CheckAmount(resource, item.amounts[resource].value_or(0)));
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
  if (tuning.containers.size() > kMaxContainers) {
    return Invalid("there are more than ", kMaxContainers, " container_policies");
  }
  for (const Tuning::Container& container : tuning.containers) {
    RETURN_IF_ERROR(WithContext("container_policies", CheckContainer(container)));
  }
  return absl::OkStatus();
}

void Apply(const Tuning& tuning, policy::Settings& settings, policy::Options& options) {
  if (tuning.policy) settings.policy = tuning.policy;
  if (tuning.risk) settings.risk = tuning.risk;
  settings.in_place = tuning.in_place.value_or(settings.in_place);
  // A VPA's annotations would otherwise hide the values asked for.
  std::erase_if(settings.classic, [&](const policy::ClassicOverride& own) {
    if (own.percentile == nullptr) return tuning.margin.has_value();
    return own.percentile == &policy::ClassicOptions::Resource::target_percentile &&
           tuning.percentile[own.resource].has_value();
  });
  options.classic.margin = tuning.margin.value_or(options.classic.margin);
  for (const Resource resource : kResources) {
    if (!tuning.percentile[resource]) continue;
    policy::ClassicOptions::Resource& own = options.classic.resources[resource];
    own.target_percentile = *tuning.percentile[resource];
    own.lower_percentile = std::min(own.lower_percentile, own.target_percentile);
    own.upper_percentile = std::max(own.upper_percentile, own.target_percentile);
  }
  if (!tuning.containers.empty()) settings.containers.clear();
  for (const auto& [name, off, min, max] : tuning.containers) {
    policy::ContainerPolicy& own = settings.containers.emplace_back(name, off);
    for (const Resource resource : kResources) {
      if (min[resource] > 0)
        own.min_allowed[resource] = policy::QuantityOf(resource, min[resource]);
      if (max[resource] > 0)
        own.max_allowed[resource] = policy::QuantityOf(resource, max[resource]);
    }
  }
}

Receipt Screen(Batch& batch, absl::Time now) {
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
  for (Batch::Observation& item : batch.observations) item.time = item.time.value_or(now);
  std::ranges::stable_sort(batch.observations, {}, [](const auto& item) { return *item.time; });
  return receipt;
}

void Count(std::string_view item, const absl::Status& result, Receipt& receipt) {
  CountResult(result, [&] { return absl::StrCat("workload ", Quoted(item)); }, receipt);
}

void Count(const Batch::Observation& item, const absl::Status& result, Receipt& receipt) {
  const auto describe = [&] {
    return absl::StrCat(item.is_kill ? "OOM kill" : "sample", " of container ",
                        Quoted(item.container), " in pod ", Quoted(item.pod));
  };
  CountResult(result, describe, receipt);
}

void Count(const Batch::Observation& item, model::Outcome outcome, Receipt& receipt) {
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

model::Usage UsageOf(const Batch::Observation& sample) {
  return {sample.amounts[model::kCpu].value_or(-1), sample.amounts[model::kMemory].value_or(-1)};
}

model::OomKill KillOf(const Batch::Observation& kill) {
  return {.time = *kill.time,
          .id = model::KillId(*kill.time),  // so that it counts once if a pod reports it too
          .memory_bytes = *kill.amounts[model::kMemory],
          .limit_bytes = *kill.amounts[model::kMemory]};
}

}  // namespace vpa::api

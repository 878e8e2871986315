// Checks what callers send, and applies their settings.
#pragma once

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "api/api.h"
#include "engine/settings.h"
#include "model/history.h"

namespace vpa::api {

inline constexpr size_t kMaxNameBytes = 253;
inline constexpr size_t kMaxContainers = 100;
inline constexpr size_t kMaxPodsPerWorkload = 5000;

inline constexpr model::PerResource<std::string_view> kAmountFields = {"cpu_millicores",
                                                                       "memory_bytes"};

// A name is any printable UTF-8 text that is neither empty nor too long.
absl::Status CheckName(std::string_view field, std::string_view name);
absl::Status Check(const Tuning& tuning);

// For both, `tuning` has passed Check. This leaves out what shapes history.
void Apply(const Tuning& tuning, engine::Settings& settings);
// Those of a workload that is declared with it.
engine::Settings SettingsOf(const Tuning& tuning, const model::MemoryRules& defaults);

// Drops the items that make no sense, and counts them as rejected. Dates the observations that are
// left and puts them in order of time.
Receipt DropInvalid(Batch& batch, absl::Time now);

// For backends, to count each item once. `item` is a workload's name.
void Count(std::string_view item, const absl::Status& result, Receipt& receipt);
void Count(const Batch::Item& item, const absl::Status& result, Receipt& receipt);
void Count(const Batch::Item& item, model::Outcome outcome, Receipt& receipt);

// Of an observation that has passed DropInvalid.
model::Observation ObservationOf(const Batch::Item& sample);
model::OomKill KillOf(const Batch::Item& kill);

}  // namespace vpa::api

#include "model/demand.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace vpa::model {
namespace {

constexpr int64_t kSlotSeconds = 300;
constexpr int64_t kSlotsPerHour = 12;
// A slot waits this long for the samples of other pods.
constexpr int64_t kLagSeconds = 360;
constexpr int64_t kLongestSpacing = 3600;
// A longer wait between samples than this, or than 2.5 times the usual, is a gap.
constexpr int64_t kShortestGap = 180;
// So many samples for closed slots show that it was a wrong clock that closed them.
constexpr int kLateSamplesToRewind = 10;
// A pod's first minutes may be a start-up burst, which a slot bears up to that share of its CPU.
constexpr int kStartMinutes = 3;
constexpr float kMostStartingShare = 0.25F;

// A rise is measured against where it began, plus this share of the hour's peak, so that one from
// almost nothing does not hide a larger one.
constexpr float kRiseBase = 0.2F;

constexpr float kCellsPerLog = 1024;
constexpr float kLeastLog = -8;

constexpr std::array kFields = {&Demand::Hour::pods,       &Demand::Hour::cpu,
                                &Demand::Hour::cpu_peak,   &Demand::Hour::rise_from,
                                &Demand::Hour::rise_to,    &Demand::Hour::memory,
                                &Demand::Hour::memory_peak};

uint16_t CellOf(float value) {
  if (!(value > 0)) return 0;
  const float cell = std::round((std::log(value) - kLeastLog) * kCellsPerLog);
  return static_cast<uint16_t>(std::clamp<float>(cell, 1, UINT16_MAX));
}

Demand::Hour HourOf(const DemandRecord::Cells& cells) {
  Demand::Hour hour;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] == 0) continue;
    hour.*kFields[i] = std::exp(static_cast<float>(cells[i]) / kCellsPerLog + kLeastLog);
  }
  return hour;
}

int64_t SecondsOf(Instant time) {
  return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

}  // namespace

void Demand::Add(const Learner::Sample& sample, Instant previous, Instant now) {
  const auto [nanocores, bytes] = sample.observed.usage;
  // A node whose clock is ahead must not close the slots of the others.
  const int64_t end = SecondsOf(std::min(sample.time, now));
  if (nanocores < 0 || end < kLongestSpacing) return;
  late_samples_ = end <= first_open_ * kSlotSeconds ? late_samples_ + 1 : 0;
  if (late_samples_ >= kLateSamplesToRewind) {
    open_.clear();
    first_open_ = 0;
  }
  const int64_t stated = std::min<int64_t>(int64_t{sample.minutes} * 60, kLongestSpacing);
  CloseSlotsBefore((end - kLagSeconds - std::max<int64_t>(stated, spacing_)) / kSlotSeconds);

  int64_t seconds = std::max<int64_t>(stated, spacing_);
  if (previous != kNever) {
    const int64_t waited = SecondsOf(sample.time) - SecondsOf(previous);
    if (waited <= 0) return;
    least_spacing_ = static_cast<int32_t>(std::min<int64_t>(least_spacing_, waited));
    if (waited <= std::max(kShortestGap, seconds * 5 / 2)) seconds = waited;
  }
  const bool starting = sample.pod_minutes < kStartMinutes;
  if (!starting) record_.busiest = std::max(record_.busiest, sample.usage(kCpu));
  const auto cpu = static_cast<float>(static_cast<double>(nanocores) / 1e6);
  const int64_t start = std::max(end - seconds, first_open_ * kSlotSeconds);
  for (int64_t index = start / kSlotSeconds; index * kSlotSeconds < end && start < end; ++index) {
    auto slot = std::ranges::lower_bound(open_, index, {}, &Slot::index);
    if (slot == open_.end() || slot->index != index) slot = open_.insert(slot, {index});
    const auto from = static_cast<int16_t>(std::max<int64_t>(start - index * kSlotSeconds, 0));
    const auto to = static_cast<int16_t>(std::min(end - index * kSlotSeconds, kSlotSeconds));
    const auto length = static_cast<float>(to - from);
    slot->from = std::min(slot->from, from);
    slot->to = std::max(slot->to, to);
    slot->pods += length;
    slot->cpu += cpu * length;
    slot->memory += static_cast<float>(std::max<int64_t>(bytes, 0)) * length;
    if (starting) slot->starting_cpu += cpu * length;
  }
}

void Demand::CloseSlotsBefore(int64_t index) {
  if (index <= first_open_) return;
  first_open_ = index;
  const auto end = std::ranges::lower_bound(open_, index, {}, &Slot::index);
  std::for_each(open_.begin(), end, [this](const Slot& slot) { Close(slot); });
  open_.erase(open_.begin(), end);
  const int32_t least = std::exchange(least_spacing_, INT32_MAX);
  if (least <= kLongestSpacing) spacing_ = least;
}

void Demand::Close(const Slot& slot) {
  // At the edge of a gap, some pods are covered before others.
  const bool follows = covered_ == slot.index - 1;
  if (slot.to == kSlotSeconds) covered_ = slot.index;
  if (!follows || slot.from > 0 || slot.to < kSlotSeconds) {
    before_ = {-1, -1};
    return;
  }
  MoveTo(slot.index * kSlotSeconds / 60);
  const int64_t hour = slot.index / kSlotsPerHour;
  if (std::exchange(filling_, hour) != hour) {
    hour_ = At(hour).value_or(Hour());
    slots_ = hour_.pods > 0 ? 1 : 0;
  }

  const bool sound = slot.starting_cpu <= kMostStartingShare * slot.cpu;
  const float cpu = (sound ? slot.cpu : slot.cpu - slot.starting_cpu) / kSlotSeconds;
  hour_.cpu_peak = std::max(hour_.cpu_peak, cpu);
  const auto steepness = [&](float from, float to) {
    return (to - from) / (from + kRiseBase * hour_.cpu_peak + 1);
  };
  for (const float from : before_) {
    if (from < 0 || steepness(from, cpu) <= steepness(hour_.rise_from, hour_.rise_to)) continue;
    hour_.rise_from = from;
    hour_.rise_to = cpu;
  }
  before_ = {sound ? cpu : -1, before_[0]};
  if (sound) {
    const float weight = 1 / static_cast<float>(++slots_);
    hour_.pods += (slot.pods / kSlotSeconds - hour_.pods) * weight;
    hour_.cpu += (cpu - hour_.cpu) * weight;
    hour_.memory += (slot.memory / slot.pods - hour_.memory) * weight;
    hour_.memory_peak = std::max(hour_.memory_peak, slot.memory / slot.pods);
  }
  if (DemandRecord::Cells* cells = CellsOf(hour)) {
    for (size_t i = 0; i < cells->size(); ++i) (*cells)[i] = CellOf(hour_.*kFields[i]);
  }
}

// The record moves back too, since what lies ahead came from a wrong clock.
void Demand::MoveTo(int64_t minute) {
  auto& hours = record_.hours;
  constexpr auto kMost = static_cast<int64_t>(DemandRecord::kHours);
  const int64_t ahead = hours.empty() ? 1 : std::min(minute / 60 - last_hour(), kMost);
  const int64_t excess = std::ssize(hours) + ahead - kMost;
  if (excess > 0) hours.erase(hours.begin(), hours.begin() + excess);
  hours.reserve(DemandRecord::kHours);
  hours.resize(std::max<int64_t>(std::ssize(hours) + ahead, 1));
  if (ahead < 0) hours.back() = {};
  record_.minute = minute;
}

DemandRecord::Cells* Demand::CellsOf(int64_t hour) {
  auto& hours = record_.hours;
  const int64_t age = last_hour() - hour;
  if (age < 0 || std::cmp_greater_equal(age, DemandRecord::kHours)) return nullptr;
  if (age >= std::ssize(hours)) hours.insert(hours.begin(), age + 1 - hours.size(), {});
  return &hours[hours.size() - 1 - age];
}

std::optional<Demand::Hour> Demand::At(int64_t hour) const {
  const int64_t age = last_hour() - hour;
  if (age < 0 || age >= std::ssize(record_.hours)) return std::nullopt;
  const DemandRecord::Cells& cells = record_.hours[record_.hours.size() - 1 - age];
  return cells[0] != 0 ? std::optional(HourOf(cells)) : std::nullopt;
}

void Demand::Absorb(const DemandRecord& other) {
  if (other.approach.scaled > record_.approach.scaled) record_.approach = other.approach;
  record_.busiest = std::max(record_.busiest, other.busiest);
  if (other.hours.empty()) return;
  if (record_.hours.empty() || other.minute > record_.minute) MoveTo(other.minute);
  int64_t hour = other.minute / 60 - std::ssize(other.hours);
  for (const DemandRecord::Cells& theirs : other.hours) {
    DemandRecord::Cells* ours = CellsOf(++hour);
    if (ours != nullptr && (*ours)[0] == 0) *ours = theirs;
  }
}

}  // namespace vpa::model

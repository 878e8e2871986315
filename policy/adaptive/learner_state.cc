// How a learner is stored, and merged with another.
#include <algorithm>
#include <cstdint>
#include <utility>

#include "policy/adaptive/learner.h"

namespace vpa::policy::adaptive {
namespace {

// The first byte. Any change to a Transfer method needs a new one, and a reader for the old.
constexpr uint8_t kVersion = 2;

void TransferMemo(Memo& memo, StateIo& io) {
  auto& [hold, size, given_memory] = memo;
  for (const model::Resource resource : model::kResources) {
    io.Amounts(hold.target[resource], hold.leaving[resource], size.request[resource],
               size.limit[resource]);
    io.Flags(size.restarts[resource]);
  }
  io.Flags(hold.inherited, hold.young, size.heap.unreadable);
  io.Field(hold.settings, 0, UINT8_MAX);
  io.Minutes(hold.minute, hold.quiet_until);
  for (float* number : {&hold.regret[0], &hold.regret[1], &hold.restarts}) {
    io.Field(*number, 0, 1e6F);
  }
  io.Amounts(size.heap.bytes, given_memory);
  io.Field(size.heap.share, 0, 1);
}

}  // namespace

std::string Learner::Save() const {
  std::string state;
  StateIo io(state);
  uint8_t version = kVersion;
  io.Field(version, kVersion, kVersion);
  Learner(*this).Transfer(io);
  return state;
}

bool Learner::Load(std::string_view state) {
  StateIo io(state);
  uint8_t version = 0;
  io.Field(version, 1, kVersion);
  version == 1 ? ReadVersion1(io) : Transfer(io);
  return io.ReadAll();
}

void Learner::Absorb(std::string_view state, const model::History& history) {
  if (Learner other(outlook_); other.Load(state)) Merge(other);
  FillIn(history);
  Plan();
}

void Learner::Transfer(StateIo& io) {
  clock_.Transfer(io);
  for (float* sum : {&slot_.count, &slot_.sum, &slot_.squares}) io.Field(*sum, 0, 1e36F);
  io.Field(slot_.peak, 0, static_cast<float>(model::kMaxAmount));
  io.Field(slot_.steps, 0, kMinutesPerHour);
  io.Minutes(settled_);
  cpu_.Transfer(io);
  memory_.Transfer(io);
  cpu_limit_.Transfer(io);
  memory_limit_.Transfer(io);
  kills_.Transfer(io);
  TransferMemo(memo_, io);
}

// Version 1 had eight days of one level an hour for each resource. Those, its targets and its
// kills carry over. The rest was the record of forecasts that no longer exist.
void Learner::ReadVersion1(StateIo& io) {
  constexpr int kHours = 8 * kHoursPerDay;
  constexpr size_t kFloat = sizeof(float);
  const auto read_hours = [&](auto raise) {
    for (int age = 0; age < kHours; ++age) {
      uint16_t cell = 0;
      io.Field(cell, 0, UINT16_MAX);
      if (const int steps = cell & 0x3fff; steps > 0)
        raise(age, static_cast<float>(steps - 1) / 500);
    }
    io.Skip(3);
  };
  const auto skip_ensemble = [&](size_t forecasts) { io.Skip((19 * forecasts + 17) * kFloat + 2); };

  io.Skip(2);
  Minute first = kUnset;
  Minute last = kUnset;
  Minute unused = kUnset;
  io.Minutes(first, last, unused, settled_);
  for (model::Amount& target : memo_.hold.target) {
    Level level = kNone;
    io.Levels(level);
    io.Skip(3 * kFloat + 1);
    target = AmountAt(level);
  }
  io.Skip(6 * kFloat);
  read_hours([&](int age, Level level) { cpu_.RaiseHour(age, {level, level, level, level}); });
  skip_ensemble(6);
  io.Skip(16 * kFloat);
  bool sampled = memo_.hold.target[model::kCpu] > 0;
  read_hours([&](int age, Level level) {
    age == 0 ? memory_.Add(age, level) : static_cast<void>(memory_.RaiseHour(age, level));
    sampled = true;
  });
  skip_ensemble(4);
  io.Skip(18 * kFloat);
  Level bumped = kNone;
  uint8_t kill_age = 0;
  io.Levels(bumped);
  io.Skip(kFloat);
  io.Field(kill_age, 0, kHoursPerWeek);
  io.Skip(2);

  if (last == kUnset) return;
  clock_.MoveTo(last, /*covers=*/0);
  if (sampled && first <= last) clock_.Extend(first, last - first);
  // It dated kills to the hour, and had counted all up to its last sample.
  if (Known(bumped)) {
    kills_.Remember(std::max(last - std::max(kill_age - 1, 0) * kMinutesPerHour, 0),
                    AmountAt(bumped));
  }
  memo_.hold.minute = last;
  memo_.hold.young = clock_.minutes() < kMinutesPerDay;
  // The targets that it published are taken over as gently as classic's.
  memo_.hold.inherited = !memo_.hold.young;
}

// The one with the longer history carries on, and takes the other's peaks and kills.
void Learner::Merge(Learner other) {
  if (!clock_.started() || other.clock_.minutes() > clock_.minutes()) std::swap(*this, other);
  if (memo_.size == model::Size()) memo_.size = other.memo_.size;
  if (memo_.given_memory == 0) memo_.given_memory = other.memo_.given_memory;
  if (!other.clock_.started()) return;
  other.EndSlot(kSlotMinutes);
  other.cpu_.EndHour(other.clock_.AgeOf(other.clock_.now()));
  if (other.clock_.latest() > clock_.latest()) {
    EndSlot(kSlotMinutes);
    MoveTo(other.clock_.latest(), /*covers=*/0);
  }
  clock_.Extend(other.clock_.first(), 0);
  const int lag = clock_.AgeOf(other.clock_.latest());
  cpu_.Merge(other.cpu_, lag);
  memory_.Merge(other.memory_, lag);
  cpu_limit_.Merge(other.cpu_limit_);
  kills_.Merge(other.kills_);
  settled_ = std::max(settled_, other.settled_);
}

}  // namespace vpa::policy::adaptive

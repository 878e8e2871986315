// When a pod's targets move, and the bounds that make the stock updater follow just then.
#include <algorithm>
#include <array>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "engine/guards/safety.h"

namespace vpa::engine::guards {
namespace {

using model::Amount;
using model::kCpu;
using model::kMemory;
using model::Resource;
using policy::Hold;

constexpr int kMinutesPerDay = 24 * 60;
// Until then CPU may be only a start-up burst, which is no reason to restart a pod.
constexpr int kFirstMinutes = 30;
// Raises go on past the budget, and run up this much debt at most.
constexpr float kMostDebt = 2;
// The bounds, as factors of the target: usually, and with under a day of history.
constexpr model::PerResource<double> kLower = {0.9, 0.98};
constexpr model::PerResource<double> kYoungLower = {0.65, 0.98};
constexpr double kUpper = 1.22;
constexpr double kYoungUpper = 3;

// One resource of one container: from its standing target to the one that the guards left.
struct Move {
  Amount& held() const { return draft->evidence.memo.hold.target[resource]; }
  Amount& leaving() const { return draft->evidence.memo.hold.leaving[resource]; }
  Sizing& own() const { return *draft->resources[resource]; }
  // What a pod would get.
  Amount Effective(Amount amount) const {
    amount = std::max({amount, own().floor, Amount{1}});
    return own().ceiling > 0 ? std::min(amount, own().ceiling) : amount;
  }

  Draft* draft;
  Resource resource;
  Hold::Price price;
  // The logarithm of the effective change.
  float distance = 0;
  bool forced = false;
};
using Moves = absl::InlinedVector<Move, 4>;

float Distance(Amount from, Amount to) {
  return std::log(static_cast<float>(std::max<Amount>(to, 1)) /
                  static_cast<float>(std::max<Amount>(from, 1)));
}

// A resize in place restarts a container that asks for that. And Kubernetes 1.33 refuses to lower a
// memory limit, after which the updater evicts.
Hold::Price PriceOf(const Move& move, bool in_place) {
  const bool lowers_limit = move.resource == kMemory && move.draft->MovesLimit(kMemory) &&
                            move.own().target < move.held();
  return in_place && !move.draft->size().restarts[move.resource] && !lowers_limit ? Hold::kInPlace
                                                                                  : Hold::kRestart;
}

// Whether the target can follow with no resize: there is none to keep, no pod would notice, or the
// pods have the new one already.
bool IsFree(const Move& move, const ResizeInputs& inputs) {
  const Sizing& own = move.own();
  const Hold& hold = move.draft->evidence.memo.hold;
  if (move.held() == 0 || own.target == 0) return true;
  if (hold.settings != 0 && hold.settings != inputs.settings) return true;
  if (move.resource == kCpu && move.draft->evidence.minutes < kFirstMinutes) return true;
  const bool unsafe = move.held() < own.least;
  if (move.Effective(move.held()) == move.Effective(own.target)) {
    return unsafe || std::abs(Distance(move.held(), own.target)) >= inputs.tuning.least_move;
  }
  return unsafe && own.target == move.draft->size().request[move.resource];
}

Moves FindMoves(const ResizeInputs& inputs, std::span<Draft> pod) {
  Moves moves;
  for (Draft& draft : pod) {
    for (const Resource resource : model::kResources) {
      if (!draft.resources[resource]) continue;
      Move move = {&draft, resource};
      const Sizing& own = move.own();
      if (move.held() == 0 && own.classic) move.held() = own.classic->target;
      if (IsFree(move, inputs)) {
        move.held() = own.target;
        move.leaving() = 0;
      }
      move.price = PriceOf(move, inputs.in_place);
      move.distance = Distance(move.Effective(move.held()), move.Effective(own.target));
      move.forced = move.Effective(move.held()) < move.Effective(own.least) && own.least > 0;
      move.forced |= own.most > 0 && move.distance < 0 &&
                     Distance(own.most, move.held()) >= inputs.tuning.least_move;
      moves.push_back(move);
    }
  }
  return moves;
}

// By Price: what a day with the standing targets costs. A cut counts by its container's part of
// the pod. Memory that is too low is the business of `least`.
std::array<float, 2> DailyRegret(const Moves& moves, const policy::Tuning& tuning, bool may_restart,
                                 size_t containers) {
  model::PerResource<float> total = {};
  for (const Move& move : moves) {
    total[move.resource] += static_cast<float>(move.Effective(move.held()));
  }
  std::array<float, 2> regret = {};
  for (const Move& move : moves) {
    if (std::abs(move.distance) < tuning.least_move) continue;
    if (move.distance > 0 && move.resource == kCpu) {
      regret[move.price] +=
          tuning.cpu_short_weight * move.distance / static_cast<float>(containers);
    } else if (move.distance < 0 && (may_restart || move.price == Hold::kInPlace)) {
      // In doubles, which round alike on every architecture.
      regret[move.price] += static_cast<float>(std::expm1(-static_cast<double>(move.distance))) *
                            static_cast<float>(move.Effective(move.held())) / total[move.resource];
    }
  }
  return regret;
}

void SetBounds(const Move& move) {
  Sizing& own = move.own();
  const Draft& draft = *move.draft;
  own.target = move.held();
  if (own.classic && draft.evidence.memo.hold.inherited) {
    own.lower = std::min(own.classic->lower, own.target);
    own.upper = std::max(own.classic->upper, own.target);
    return;
  }
  if (own.estimate.usage == 0) {
    own.lower = own.upper = own.target;
    return;
  }
  own.lower = Times(own.target, (draft.young() ? kYoungLower : kLower)[move.resource]);
  own.upper = Times(own.target, draft.young() ? kYoungUpper : kUpper);
  const Amount request = draft.size().request[move.resource];
  if (move.resource == kCpu && draft.evidence.minutes < kFirstMinutes && request > 0) {
    own.lower = std::min(own.lower, request);
  }
  if (const Amount before = move.leaving(); before > 0) {
    const Amount between = (before + move.Effective(own.target)) / 2;
    if (before < own.target) own.lower = std::max(own.lower, between + 1);
    if (before > own.target && !draft.young()) own.upper = std::min(own.upper, between);
  }
  own.lower = std::min(std::max(own.lower, own.least), own.target);
  own.upper = std::max(own.upper, own.target);
}

// The pod's part of the holds, brought up to the latest sample.
Hold CatchUp(const ResizeInputs& inputs, std::span<const Draft> pod, float& days) {
  const auto minute_of = [](const Draft& draft) { return draft.evidence.memo.hold.minute; };
  Hold state = std::ranges::max_element(pod, {}, minute_of)->evidence.memo.hold;
  int32_t now = state.minute;
  bool inherited = false;
  for (const Draft& draft : pod) {
    now = std::max(now, draft.evidence.minute);
    inherited |= draft.evidence.memo.hold.inherited && draft.evidence.memo.hold.quiet_until == 0;
  }
  // Each workload waits for its own time, so that the first resizes do not come together.
  if (inherited) {
    state.quiet_until = now + kMinutesPerDay + static_cast<int32_t>(inputs.seed % kMinutesPerDay);
  }
  days = state.minute > 0 ? std::min(static_cast<float>(now - state.minute) / kMinutesPerDay, 1.0F)
                          : 0;
  state.minute = now;
  state.restarts = std::max(state.restarts - days * kRestartsPerDay, 0.0F);
  for (float& regret : state.regret)
    regret *= std::exp2(-days / inputs.tuning.regret_half_life_days);
  return state;
}

}  // namespace

void PlanResizes(const ResizeInputs& inputs, std::span<Draft> pod) {
  if (pod.empty()) return;
  const policy::Tuning& tuning = inputs.tuning;
  float days = 0;
  Hold state = CatchUp(inputs, pod, days);
  const Moves moves = FindMoves(inputs, pod);
  const bool has_matured = std::ranges::any_of(
      pod, [](const Draft& draft) { return draft.evidence.memo.hold.young && !draft.young(); });
  if (has_matured) state.restarts = 0;
  const bool may_restart = state.restarts <= kSavedRestarts;

  // By Price: whether the moves of that price are due. A restart takes the others along.
  std::array<bool, 2> due = {has_matured, has_matured};
  const std::array<float, 2> daily = DailyRegret(moves, tuning, may_restart, pod.size());
  const std::array<float, 2> prices = {tuning.restart_price, tuning.in_place_price};
  for (const Hold::Price price : {Hold::kRestart, Hold::kInPlace}) {
    if (state.minute >= state.quiet_until) state.regret[price] += daily[price] * days;
    due[price] |= state.regret[price] > prices[price];
  }
  for (const Move& move : moves) due[move.price] |= move.forced;
  due[Hold::kInPlace] |= due[Hold::kRestart];

  bool restarted = false;
  bool resized = false;
  for (const Move& move : moves) {
    Sizing& own = move.own();
    const bool over_budget =
        move.distance < 0 && move.price == Hold::kRestart && !may_restart && !move.forced;
    if (due[move.price] && !over_budget) {
      const bool matters = move.forced || std::abs(move.distance) >= tuning.least_move;
      move.leaving() = matters ? move.Effective(move.held()) : 0;
      move.held() = own.target;
      resized |= matters;
      restarted |= matters && move.price == Hold::kRestart;
    }
    if (move.held() != own.target) {
      own.decided_by = over_budget ? Step::kResizeBudget : Step::kResizeCost;
    }
  }
  if (restarted) state.restarts = std::min(state.restarts + 1, kSavedRestarts + kMostDebt);
  for (const Hold::Price price : {Hold::kRestart, Hold::kInPlace}) {
    if (due[price]) state.regret[price] = 0;
  }

  for (Draft& draft : pod) {
    Hold& hold = draft.evidence.memo.hold;
    hold.inherited &= !resized;
    hold.young = draft.young();
    hold.settings = inputs.settings;
    hold.minute = state.minute;
    hold.quiet_until = state.quiet_until;
    hold.regret = state.regret;
    hold.restarts = state.restarts;
  }
  for (const Move& move : moves) SetBounds(move);
}

}  // namespace vpa::engine::guards

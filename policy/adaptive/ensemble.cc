// The only file that includes Eigen, which is slow to compile.
#include "policy/adaptive/ensemble.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <limits>

namespace vpa::policy::adaptive {
namespace {

using Column = Eigen::Array<float, kMargins, 1>;

// A larger move is one resize all the same.
constexpr Level kLargestChange = 0.5F;
// Every forecast is assumed to have just been reached, with this weight among its prior's misses.
constexpr float kBlankWeight = 0.5F;
// Keeps odds finite and above zero. Their product may overflow, which rightly gives no overrun.
constexpr float kLargestExponent = 80;

template <size_t kSize>
auto View(std::array<float, kSize>& values) {
  return Eigen::Map<Eigen::Array<float, kSize, 1>>(values.data());
}

Eigen::Map<const Column> View(const PerMargin& values) {
  return Eigen::Map<const Column>(values.data());
}

// A logistic step from 1 for the margins below `excess` to 0 for those above.
Column Overrun(const PerMargin& odds, float width, float excess) {
  const float scale = std::exp(std::clamp(-excess / width, -kLargestExponent, kLargestExponent));
  return (1 + scale * View(odds)).inverse();
}

Column AssumedRisk(const Margins& margins, const Prior& prior) {
  Column sum = kBlankWeight * Overrun(margins.doubt_odds, margins.doubt, 0);
  float total = kBlankWeight;
  for (const auto& [excess, weight] : prior.misses) {
    sum += weight * Overrun(margins.doubt_odds, margins.doubt, excess);
    total += weight;
  }
  return sum / total;
}

}  // namespace

Margins::Margins(float first, float step, float softness, float doubt)
    : softness(softness), doubt(doubt) {
  const Column index = Column::LinSpaced(0, kMargins - 1);
  View(values) = first + step * index * (1 + 0.12F * index);
  const auto odds = [&](float width) -> Column {
    return (View(values) / width).min(kLargestExponent).exp();
  };
  View(soft_odds) = odds(softness);
  View(doubt_odds) = odds(doubt);
}

template <int kForecasts>
void Ensemble<kForecasts>::Advise(int forecast, Level level) {
  Level& own = levels_[forecast];
  if (Known(own)) changes_[forecast] += std::min(std::abs(level - own), kLargestChange);
  own = level;
}

template <int kForecasts>
void Ensemble<kForecasts>::Watch(float days) {
  watched_ += days;
  View(reserved_) += days * View(levels_).exp();
}

template <int kForecasts>
void Ensemble<kForecasts>::ChargeOverrun(const Margins& margins, int forecast, float excess,
                                         float weight) {
  Eigen::Map<Column> own(&overruns_[forecast * kMargins]);
  own = (own + weight * Overrun(margins.soft_odds, margins.softness, excess)).max(0);
}

template <int kForecasts>
void Ensemble<kForecasts>::Forget(float kept) {
  watched_ *= kept;
  View(reserved_) *= kept;
  View(changes_) *= kept;
  // Denormal numbers are slow.
  View(overruns_) = (View(overruns_) * kept).max(1e-20F);
}

template <int kForecasts>
void Ensemble<kForecasts>::Choose(const Margins& margins,
                                  const std::array<Prior, kForecasts>& priors,
                                  const Prices& prices) {
  const float trust = watched_ / (watched_ + prices.prior_days);
  float cheapest = std::numeric_limits<float>::infinity();
  for (int forecast = 0; forecast < kForecasts; ++forecast) {
    const Prior& prior = priors[forecast];
    if (!prior.eligible) continue;
    const Column risks =
        Eigen::Map<const Column>(&overruns_[forecast * kMargins]) / (watched_ + prices.prior_days) +
        (1 - trust) * AssumedRisk(margins, prior);
    Eigen::Index margin = 0;
    const float cost =
        (prices.margin_unit * View(margins.values) + prices.overrun * risks).minCoeff(&margin) +
        std::lerp(prior.level, Mean(forecast), trust) +
        prices.change * changes_[forecast] / (watched_ + 1) + prior.handicap;
    if (cost >= cheapest) continue;
    cheapest = cost;
    winner_ = forecast;
    margin_ = margin;
    View(risks_) = risks;
  }
}

template <int kForecasts>
Level Ensemble<kForecasts>::Mean(int forecast) const {
  return watched_ > 0 ? LevelOf(reserved_[forecast] / watched_) : levels_[forecast];
}

template <int kForecasts>
float Ensemble<kForecasts>::Risk(const Margins& margins, float margin) const {
  const PerMargin& values = margins.values;
  if (margin >= values.back()) return risks_.back();
  if (margin <= values.front()) {
    // Nothing is known down here, but further below the forecast is surely worse.
    const float below = (values.front() - margin) / (values.back() - values.front());
    return std::lerp(risks_.front(), std::max(risks_.front(), 1.0F), std::min(2 * below, 1.0F));
  }
  const auto above = std::ranges::upper_bound(values, margin) - values.begin();
  return std::lerp(risks_[above - 1], risks_[above],
                   (margin - values[above - 1]) / (values[above] - values[above - 1]));
}

template <int kForecasts>
void Ensemble<kForecasts>::Transfer(StateIo& io) {
  constexpr float kMostDays = 1e6;
  io.Each(levels_, kNone, kTop);
  io.Each(reserved_, 0, 1e24F);
  io.Each(changes_, 0, kMostDays);
  io.Each(overruns_, 0, kMostDays);
  io.Each(risks_, 0, kMostDays);
  io.Field(watched_, 0, kMostDays);
  io.Field(winner_, 0, kForecasts - 1);
  io.Field(margin_, 0, kMargins - 1);
}

template class Ensemble<4>;  // memory
template class Ensemble<6>;  // CPU

}  // namespace vpa::policy::adaptive

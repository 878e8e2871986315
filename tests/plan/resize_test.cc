#include "plan/resize.h"

#include <random>

#include "gtest/gtest.h"

namespace vpa::plan {
namespace {

using model::Amount;
using model::kCpu;
using model::kMemory;

constexpr Amount kMi = 1 << 20;

engine::ResourceAdvice Advice(model::Resource resource, Amount target, Amount higher_limit = 0) {
  return {.target = QuantityOf(resource, target), .measured = true, .higher_limit = higher_limit};
}

TEST(ResizeTest, FollowsTheRules) {
  const struct {
    std::string_view name;
    ResizeInputs inputs;
    Amount target;
    Amounts want;
    Amount higher_limit = 0;
  } kCases[] = {
      {"a cut is half at most", {kCpu, {2000, 4000}}, 130, {1000, 4000}},
      {"it is rounded up", {kCpu, {1000, 0}}, 612, {650, 0}},
      {"under a tenth is trivial", {kCpu, {1000, 0}}, 1080, {1000, 0}},
      {"under 32Mi is trivial", {kMemory, {64 * kMi, 0}}, 36 * kMi, {64 * kMi, 0}},
      {"the floor stops a cut",
       {.resource = kMemory, .present = {400 * kMi, 0}, .floor = 250 * kMi},
       kMi,
       {256 * kMi, 0}},
      {"but raises nothing",
       {.resource = kMemory, .present = {64 * kMi, 0}, .floor = 250 * kMi},
       60 * kMi,
       {64 * kMi, 0}},
      {"a Guaranteed limit follows", {kCpu, {2000, 2000}, 1}, 1450, {1500, 1500}},
      {"so does one in proportion", {kCpu, {1000, 3000}, 3}, 500, {500, 1500}},
      {"a request that reaches its limit", {kCpu, {200, 1000}}, 1150, {1200, 1500}},
      {"throttling raises the limit alone", {kCpu, {500, 500}}, 200, {500, 1000}, 1000},
      {"a short history changes nothing",
       {.resource = kCpu, .present = {100, 0}, .young = true},
       900,
       {100, 0}},
      {"but for throttling",
       {.resource = kCpu, .present = {100, 100}, .young = true},
       100,
       {100, 200},
       200},
      {"a cut that is not allowed",
       {.resource = kCpu, .present = {1000, 0}, .may_cut = false},
       100,
       {1000, 0}},
      {"a limit stays above the bursts",
       {.resource = kCpu, .present = {2000, 4000}, .limit_ratio = 2, .least_limit = 3000},
       100,
       {1500, 3000}},
      {"a LimitRange's ratio",
       {.resource = kCpu, .present = {2000, 3000}, .range = {.max_ratio = {2, 0}}},
       100,
       {1500, 3000}},
  };
  for (const auto& c : kCases) {
    const Amounts next = Resize(c.inputs, Advice(c.inputs.resource, c.target, c.higher_limit)).next;
    EXPECT_EQ(next.request, c.want.request) << c.name;
    EXPECT_EQ(next.limit, c.want.limit) << c.name;
  }
}

TEST(ResizeTest, WhatWasValidStaysValid) {
  std::mt19937 random(1);
  const auto pick = [&](Amount least, Amount most) {
    return least + static_cast<Amount>(random() % (most - least + 1));
  };
  for (int round = 0; round < 20'000; ++round) {
    const Amount request = pick(10, 5000);
    const Amount ratio = pick(0, 4);
    const ResizeInputs inputs = {
        .resource = kCpu,
        .present = {request, request * ratio},
        .limit_ratio = static_cast<double>(ratio * pick(0, 1)),
        .max_step = static_cast<double>(pick(1, 10)) / 10,
        .range = {.min = {pick(0, request), 0},
                  .max_ratio = {static_cast<double>(pick(0, 1) * pick(ratio, 5)), 0}}};
    const Amount target = pick(1, 8000);
    const auto [next, limit] =
        Resize(inputs, Advice(kCpu, target, ratio * request * 2 * pick(0, 1))).next;
    SCOPED_TRACE(round);
    ASSERT_GE(next, std::max(inputs.range.min[kCpu], std::min(target, request)));
    ASSERT_GE(static_cast<double>(next),
              static_cast<double>(request) * (1 - inputs.max_step) - 1e-6);
    ASSERT_EQ(limit > 0, ratio > 0);
    if (limit == 0) continue;
    ASSERT_LE(next, limit);
    if (inputs.limit_ratio == 1) ASSERT_EQ(next, limit);
    if (inputs.limit_ratio == 0) ASSERT_GE(limit, inputs.present.limit);
    if (const double most = inputs.range.max_ratio[kCpu]; most > 0) {
      ASSERT_LE(static_cast<double>(limit), most * static_cast<double>(next));
    }
  }
}

}  // namespace
}  // namespace vpa::plan

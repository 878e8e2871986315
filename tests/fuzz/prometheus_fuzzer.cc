// A reply reads the same whole as in pieces. The same bytes serve as a query, as a pod's name
// and as AWS credentials.
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "usage/aws_source.h"
#include "usage/counter_steps.h"
#include "usage/pod_catalog.h"
#include "usage/prometheus_reply.h"
#include "usage/promql.h"

namespace vpa::usage {
namespace {

std::string Read(std::string_view body, size_t piece) {
  ReplyParser parser;
  std::string seen;
  const auto note = [&](const Series& series) {
    series.ForEachLabel([&](auto name, auto value) { absl::StrAppend(&seen, name, value); });
    series.ForEachPoint([&](int64_t ms, double value) { absl::StrAppend(&seen, ms, value); });
    ForEachStepRate(series, 0, 60'000, [](int64_t ms, double) { CHECK_EQ(ms % 60'000, 0); });
  };
  for (size_t at = 0; at < body.size(); at += piece) {
    if (!parser.Add(body.substr(at, piece), note).ok()) return "error";
  }
  return parser.Finish().ok() ? seen : "error";
}

void Check(std::string_view text) {
  CHECK_EQ(Read(text, text.size() + 1), Read(text, 3));
  promql::Narrow(text, "a='b'");
  const std::string matcher = promql::Is("pod", text);
  CHECK_EQ(promql::Narrow(absl::StrCat("up{", matcher, "}"), "a").value_or(""),
           absl::StrCat("up{a,", matcher, "}"));
  if (const auto owner = GuessOwner(text)) CHECK(text.starts_with(owner->name));
  for (const auto& grant : {AwsGrant::FromSts(text), AwsGrant::FromJson(text),
                            AwsGrant::FromProfile(text, "default")}) {
    if (grant.ok()) CHECK_OK(net::Validate({"Token", grant->keys.session_token}));
  }
}

}  // namespace
}  // namespace vpa::usage

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::usage::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}

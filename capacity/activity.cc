#include "capacity/activity.h"

#include <algorithm>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "kube/object_meta.h"

namespace vpa::capacity {
namespace {

std::vector<std::string_view> Words(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\n:=,()\""), absl::SkipEmpty());
}

}  // namespace

AutoscalerEvent AutoscalerEvent::Read(kube::Value event) {
  AutoscalerEvent result = {
      .uid = std::string(kube::ObjectMeta::Of(event).Uid()),
      .count = std::max<int64_t>(
          {1, event.Get(8, "count").Int(), event.Get(11, "series").Get(1, "count").Int()})};
  const std::string_view about = event.Get(2, "involvedObject").Get(1, "kind").String();
  const std::string_view reason = event.Get(3, "reason").String();
  if (about == "Pod" && reason == "ScaleDown") result.type = Type::kEviction;
  if (about != "ConfigMap") return result;

  if (reason == "FailedToScaleUpGroup") result.reason = "apiCallError";
  if (reason == "ScaleUpTimedOut") result.reason = "timeout";
  if (reason == "ScaleUpFailed") result.reason = "cloudProviderError";
  if (!result.reason.empty()) result.type = Type::kFailedScaleUp;
  if (reason != "ScaleDown" && reason != "ScaleDownEmpty") return result;

  // Every form of the message has "node <name>".
  const std::vector<std::string_view> words = Words(event.Get(4, "message").String());
  if (const auto word = std::ranges::find(words, "node"); words.end() - word > 1) {
    result.type = Type::kScaleDown;
    result.reason = reason == "ScaleDown" ? "underutilized" : "empty";
    result.node = word[1];
  }
  return result;
}

AutoscalerStatus AutoscalerStatus::Parse(std::string_view text) {
  AutoscalerStatus status;
  bool in_groups = false;
  std::string_view key;
  for (const std::string_view word : Words(text)) {
    in_groups =
        (in_groups || word == "nodeGroups" || word == "NodeGroups") && word != "clusterWide";
    if (int64_t number = 0; absl::SimpleAtoi(word, &number)) {
      if (!in_groups && key == "unregistered") status.unregistered = number;
      if (!in_groups && key == "longUnregistered") status.long_unregistered = number;
      if (in_groups && key == "maxSize") ++status.node_groups;
    }
    key = word;
  }
  return status;
}

}  // namespace vpa::capacity

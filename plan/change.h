// A change to the requests and limits in one pod template, and the patch that makes it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/json.h"
#include "kube/value.h"
#include "model/observation.h"
#include "model/resource.h"

namespace vpa::plan {

enum Part : uint8_t { kRequests, kLimits };
inline constexpr std::array<Part, 2> kParts = {kRequests, kLimits};
inline constexpr std::array<std::string_view, 2> kPartNames = {"requests", "limits"};

// By Part, in millicores and bytes; model::kMissing where there is none.
using Resources = std::array<model::Usage, 2>;
inline constexpr Resources kNoResources = {model::kNoReading, model::kNoReading};

struct ContainerChange {
  friend bool operator==(const ContainerChange&, const ContainerChange&) = default;

  std::string name;
  // Whether it is in initContainers, as a native sidecar is; and its place in its list.
  bool init = false;
  int32_t index = 0;
  // As the template has them, with no defaults filled in. Only what differs is to be changed.
  Resources before = kNoResources;
  Resources after = kNoResources;
  // Whether the template has the maps `resources`, and those by Part.
  bool has_resources = false;
  std::array<bool, 2> has_part = {};
};

struct Change {
  // The keys from the object's top to the pod's spec.
  std::span<const std::string_view> PodSpecPath() const;
  Change Reversed() const;
  friend bool operator==(const Change&, const Change&) = default;

  // The object that has the template.
  std::string ns;
  std::string api_version;
  std::string kind;
  std::string name;
  std::vector<ContainerChange> containers;  // only those that change
};

// As people write it: "250m", "2", "1536Mi".
std::string Spell(model::Resource resource, model::Amount amount);
// {"requests": {"cpu": "250m"}, ...}, without what is missing.
Json ToJson(const Resources& resources);
// Reads that, or only one of its parts. The caller checks the value's status.
Resources ReadResources(kube::Value json);
model::Usage ReadAmounts(kube::Value list);

// A strategic merge patch; for a custom kind, which takes none, a JSON patch.
Json PatchOf(const Change& change);
// One line for a POSIX shell.
std::string KubectlCommand(const Change& change);
// `text` as one word for that shell.
std::string ShellWord(std::string_view text);

// The second reads what the first wrote.
Json ToJson(const Change& change);
absl::StatusOr<Change> ReadChange(kube::Value json);

}  // namespace vpa::plan

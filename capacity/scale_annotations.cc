#include "capacity/scale_annotations.h"

#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "kube/labels.h"
#include "kube/quantity.h"

namespace vpa::capacity {
namespace {

using kube::Quantity;
using Kind = Finding::Kind;
using Parsed = std::optional<int64_t>;

constexpr int64_t kMebibyte = int64_t{1} << 20;
constexpr int64_t kDefaultMaxPods = 110;
constexpr std::string_view kGpuType = "capacity.cluster-autoscaler.kubernetes.io/gpu-type";
constexpr std::string_view kDisk = "capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk";
constexpr std::string_view kLabels = "capacity.cluster-autoscaler.kubernetes.io/labels";
constexpr std::string_view kTaints = "capacity.cluster-autoscaler.kubernetes.io/taints";

// Empty if absent, which the autoscaler does not tell from empty.
std::string_view Text(const Annotations& annotations, std::string_view key) {
  const auto found = annotations.find(key);
  return found == annotations.end() ? std::string_view() : found->second;
}

Parsed Count(std::string_view text) {
  int32_t count = 0;
  if (absl::StripAsciiWhitespace(text) != text || !absl::SimpleAtoi(text, &count) || count < 0) {
    return std::nullopt;
  }
  return count;
}

std::optional<Quantity> Amount(std::string_view text) {
  const absl::StatusOr<Quantity> amount = Quantity::Parse(text);
  if (!amount.ok() || *amount < Quantity() || amount->Units() > kMaxAmount) return std::nullopt;
  return *amount;
}

Parsed Millicores(std::string_view text) {
  const std::optional<Quantity> cores = Amount(text);
  return cores && !cores->IsZero() ? Parsed(cores->Milli()) : std::nullopt;
}

// Under 1 MiB is a number of MiB that lacks its unit. Copying it would wipe out the right value.
Parsed BytesAsMebibytes(std::string_view text) {
  const std::optional<Quantity> bytes = Amount(text);
  return bytes && bytes->Units() >= kMebibyte ? Parsed(bytes->Units() / kMebibyte) : std::nullopt;
}

Parsed Mebibytes(std::string_view text) {
  const Parsed count = Count(text);
  return count > 0 && count <= kMaxAmount / kMebibyte ? count : std::nullopt;
}

std::string Plain(int64_t count) { return absl::StrCat(count); }
std::string Cores(int64_t milli) {
  return milli % 1000 == 0 ? Plain(milli / 1000) : absl::StrCat(milli, "m");
}
// As OpenShift's operator writes it.
std::string Bytes(int64_t mebibytes) {
  return Quantity::FromUnits(mebibytes * kMebibyte).ToString();
}

// One annotation. Both sides of a pair parse to the same unit.
struct Side {
  std::string_view key;
  Parsed (*parse)(std::string_view);
  std::string (*format)(int64_t);
  std::string_view expected;
};

struct Pair {
  Side upstream;
  Side openshift;

  // As OpenShift's autoscaler reads it: upstream's key wins, even if malformed.
  Parsed Effective(const Annotations& annotations) const {
    const Side& side = Text(annotations, upstream.key).empty() ? openshift : upstream;
    return side.parse(Text(annotations, side.key));
  }
};

constexpr std::string_view kWhole = "a whole number";
constexpr std::string_view kCores = "a positive number of cores, such as 4 or 3500m";
constexpr Pair kCpu = {{"capacity.cluster-autoscaler.kubernetes.io/cpu", Millicores, Cores, kCores},
                       {"machine.openshift.io/vCPU", Millicores, Cores, kCores}};
constexpr Pair kMemory = {
    {"capacity.cluster-autoscaler.kubernetes.io/memory", BytesAsMebibytes, Bytes,
     "a quantity of at least 1Mi, such as 16Gi (a bare number is bytes)"},
    {"machine.openshift.io/memoryMb", Mebibytes, Plain, "a positive whole number of MiB"}};
constexpr Pair kGpus = {
    {"capacity.cluster-autoscaler.kubernetes.io/gpu-count", Count, Plain, kWhole},
    {"machine.openshift.io/GPU", Count, Plain, kWhole}};
constexpr Pair kMaxPods = {
    {"capacity.cluster-autoscaler.kubernetes.io/maxPods", Count, Plain, kWhole},
    {"machine.openshift.io/maxPods", Count, Plain, kWhole}};

// "k=v,k2=v2", added to `labels`. False if malformed.
bool ParseLabels(std::string_view text, std::map<std::string_view, std::string_view>& labels) {
  for (const std::string_view item : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    const size_t equals = item.find('=');
    if (equals == 0 || equals == item.npos) return false;
    labels[item.substr(0, equals)] = item.substr(equals + 1);
  }
  return true;
}

// "k=v:NoSchedule,k2:NoExecute", added to `taints`. False if malformed.
bool ParseTaints(std::string_view text, std::vector<Taint>& taints) {
  for (const std::string_view item : absl::StrSplit(text, ',', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(item, absl::MaxSplits(':', 1));
    const std::pair<std::string, std::string> label = absl::StrSplit(parts.first, '=');
    const std::string& effect = parts.second;
    if (label.first.empty() ||
        (effect != "NoSchedule" && effect != "NoExecute" && effect != "PreferNoSchedule")) {
      return false;
    }
    taints.push_back({label.first, label.second, effect});
  }
  return true;
}

class Checker {
 public:
  explicit Checker(const Annotations& annotations) : annotations_(annotations) {}

  std::vector<Finding> Run() && {
    for (const Pair& pair : {kCpu, kMemory}) {
      if (Get(pair.upstream.key).empty() && Get(pair.openshift.key).empty()) {
        Add(Kind::kIncomplete, pair.upstream.key, "",
            absl::StrCat("set it or ", pair.openshift.key, ", or the pool cannot scale from zero"));
      }
      Check(pair);
    }
    CheckGpus();
    Check(kMaxPods);
    if (!Get(kDisk).empty() && !Amount(Get(kDisk))) Malformed(kDisk, "a quantity, such as 100Gi");
    if (std::map<std::string_view, std::string_view> labels; !ParseLabels(Get(kLabels), labels)) {
      Malformed(kLabels, "a list such as key=value,key2=value2");
    }
    if (std::vector<Taint> taints; !ParseTaints(Get(kTaints), taints)) {
      Malformed(kTaints, "a list such as key=value:NoSchedule");
    }
    return std::move(findings_);
  }

 private:
  std::string_view Get(std::string_view key) const { return Text(annotations_, key); }

  void Add(Kind kind, std::string_view key, std::string repair, std::string message) {
    findings_.push_back(
        {kind, std::string(key), std::string(Get(key)), std::move(repair), std::move(message)});
  }

  void Malformed(std::string_view key, std::string_view expected) {
    Add(Kind::kMalformed, key, "", absl::StrCat(Quoted(Get(key)), " is not ", expected));
  }

  // False if either side is malformed.
  bool Check(const Pair& pair, bool may_write_openshift = true) {
    bool sound = true;
    for (const Side& side : {pair.upstream, pair.openshift}) {
      if (Get(side.key).empty() || side.parse(Get(side.key))) continue;
      Malformed(side.key, side.expected);
      sound = false;
    }
    const Parsed upstream = pair.upstream.parse(Get(pair.upstream.key));
    const Parsed openshift = pair.openshift.parse(Get(pair.openshift.key));
    if (!sound || upstream == openshift) return sound;
    const Side& from = upstream ? pair.upstream : pair.openshift;
    const Side& to = upstream ? pair.openshift : pair.upstream;
    const std::string source = absl::StrCat(from.key, " is ", Get(from.key));
    if (!upstream || may_write_openshift) {
      Add(upstream && openshift ? Kind::kMismatch : Kind::kMissing, to.key,
          to.format(upstream ? *upstream : *openshift), source);
    } else if (openshift > 0) {
      Add(Kind::kIncomplete, to.key, "", absl::StrCat("it counts only NVIDIA GPUs, and ", source));
    }
    return true;
  }

  void CheckGpus() {
    const std::string_view type = Get(kGpuType);
    const Parsed count = kGpus.Effective(annotations_);
    const bool implied = type.empty() && Count(Get(kGpus.openshift.key)) > 0;
    const bool nvidia = type == kNvidiaGpu || implied || (type.empty() && count == 0);
    if (!Check(kGpus, nvidia) || !type.empty() || count.value_or(0) == 0) return;
    if (implied) {
      Add(Kind::kMissing, kGpuType, std::string(kNvidiaGpu),
          absl::StrCat(kGpus.openshift.key, " counts NVIDIA GPUs"));
    } else {
      Add(Kind::kIncomplete, kGpuType, "",
          "set it to the GPU's resource name, or upstream's autoscaler ignores the count");
    }
  }

  const Annotations& annotations_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> CheckAnnotations(const Annotations& annotations) {
  return Checker(annotations).Run();
}

Annotations Repairs(const std::vector<Finding>& findings) {
  Annotations repairs;
  for (const Finding& finding : findings) {
    if (!finding.repair.empty()) repairs[finding.key] = finding.repair;
  }
  return repairs;
}

std::optional<Node> TemplateNode(const MachineSet& set) {
  const Annotations& annotations = set.annotations;
  const Parsed cpu = kCpu.Effective(annotations);
  const Parsed memory = kMemory.Effective(annotations);
  Node node = {.name = set.name, .taints = set.node_taints, .healthy = true};
  // The kubelet adds these to every node.
  std::map<std::string_view, std::string_view> labels = {{"kubernetes.io/os", "linux"},
                                                         {"kubernetes.io/arch", "amd64"}};
  set.node_labels.ForEach(
      [&](std::string_view key, std::string_view value) { labels[key] = value; });
  if (!cpu || !memory || !ParseLabels(Text(annotations, kLabels), labels) ||
      !ParseTaints(Text(annotations, kTaints), node.taints)) {
    return std::nullopt;
  }
  node.labels = kube::Labels({labels.begin(), labels.end()});
  const int64_t pods = kMaxPods.Effective(annotations).value_or(0);
  node.allocatable = {
      .cpu = *cpu, .memory = *memory * kMebibyte, .pods = pods > 0 ? pods : kDefaultMaxPods};
  if (const Parsed gpus = kGpus.Effective(annotations); gpus > 0) {
    const std::string_view type = Text(annotations, kGpuType);
    node.allocatable.Set(type.empty() ? kNvidiaGpu : type, Quantity::FromUnits(*gpus));
  }
  if (const auto disk = Amount(Text(annotations, kDisk))) {
    node.allocatable.Set("ephemeral-storage", *disk);
  }
  return node;
}

}  // namespace vpa::capacity

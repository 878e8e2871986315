#include "cli/vpa_file.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/dump.h"
#include "cli/terminal.h"
#include "recommender/objects/vpa_object.h"
#include "usage/text_input.h"

namespace vpa::cli {
namespace {

std::string Key(std::string_view ns, std::string_view kind, std::string_view name) {
  return absl::AsciiStrToLower(absl::StrCat(ns, "/", kind, "/", name));
}

}  // namespace

void VpaFile::AddFlag(FlagSet& flags) {
  flags
      .Add("vpa", &path_, "VPAs in YAML or JSON. Their targets are sized as the recommender would.")
      .type = "FILE";
}

absl::Status VpaFile::Load(const engine::Options& options) {
  if (path_.empty()) return absl::OkStatus();
  const auto add = [&](std::string_view /*api_version*/, std::string_view kind,
                       kube::Value object) {
    if (kind != "VerticalPodAutoscaler") return false;
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
    const recommender::ObjectRef target = recommender::ReadVpa(object).target;
    const engine::Settings settings = recommender::ReadSettings(object, options.model.memory);
    const auto warn = [&](std::string_view text) {
      Warn(Printable(absl::StrCat("VPA ", meta.FullName(), ": ", text)));
    };
    for (const std::string& problem : settings.policy.problems) warn(problem);
    if (!object.status().ok()) {
      warn(absl::StrCat("it is left out: ", object.status().message()));
    } else if (!settings_.emplace(Key(meta.ns, target.kind, target.name), settings).second) {
      warn("it is left out, since an earlier one has the same target");
    } else {
      settings_.emplace(Key(meta.ns, "", target.name), settings);
    }
    return true;
  };
  const auto read = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto input, usage::TextInput::Open(path_));
    RETURN_IF_ERROR(capacity::ReadDump([&](std::string& text) { return input->Read(text); }, add));
    if (!settings_.empty()) return absl::OkStatus();
    return absl::NotFoundError(
        "it has no usable VPA; give the output of `kubectl get vpa -A -o yaml`");
  };
  return WithContext(absl::StrCat("--vpa=", Printable(path_)), read());
}

const engine::Settings* VpaFile::Find(const usage::WorkloadTrace& workload) const {
  for (const std::string& ns : {workload.ns, std::string()}) {
    const auto found = settings_.find(Key(ns, workload.kind, workload.ObjectName()));
    if (found != settings_.end()) return &found->second;
  }
  return nullptr;
}

}  // namespace vpa::cli

#include "cli/hpa_file.h"

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/dump.h"
#include "cli/terminal.h"
#include "kube/object_meta.h"
#include "usage/text_input.h"

namespace vpa::cli {

void HpaFile::AddFlag(FlagSet& flags) {
  flags.Add("hpa", &path_, "HPAs in YAML or JSON, for a history that does not tell of them.").type =
      "FILE";
}

absl::Status HpaFile::Load() {
  if (path_.empty()) return absl::OkStatus();
  const auto add = [&](std::string_view /*api_version*/, std::string_view kind,
                       kube::Value object) {
    if (kind != hpa::kKind) return false;
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
    const hpa::Object read = hpa::Object::Read(object);
    if (object.status().ok()) {
      hpas_.Add(meta.ns, read);
    } else {
      Warn(Printable(
          absl::StrCat("HPA ", meta.FullName(), ": it is left out: ", object.status().message())));
    }
    return true;
  };
  const auto read = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto input, usage::TextInput::Open(path_));
    RETURN_IF_ERROR(capacity::ReadDump([&](std::string& text) { return input->Read(text); }, add));
    if (!hpas_.empty()) return absl::OkStatus();
    return absl::NotFoundError(
        "it has no usable HPA; give the output of `kubectl get hpa -A -o yaml`");
  };
  return WithContext(absl::StrCat("--hpa=", Printable(path_)), read());
}

void HpaFile::ApplyTo(usage::Trace& trace) {
  for (usage::WorkloadTrace& workload : trace.workloads) {
    const hpa::Object* own = hpas_.Find(workload.ns, workload.kind, workload.ObjectName());
    if (own == nullptr) own = hpas_.Find("", workload.kind, workload.ObjectName());
    if (own == nullptr) continue;
    workload.hpa = own->hpa->DependsOnRequests() ? own->hpa : nullptr;
    used_ = true;
  }
}

void HpaFile::WarnIfUnused() const {
  if (used_ || path_.empty()) return;
  Warn("no HPA of --hpa targets a workload of the history; check namespaces and scaleTargetRef");
}

}  // namespace vpa::cli

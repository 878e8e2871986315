#include "cli/capacity/inventory.h"

#include "absl/strings/str_cat.h"
#include "cli/terminal.h"
#include "kube/path.h"

namespace vpa::cli {

using capacity::Inventory;
using capacity::Kind;

absl::StatusOr<Inventory> ListInventory(Kubectl& kubectl) {
  using Part = capacity::Source::Part;
  Inventory inventory;
  for (const capacity::Source& source : capacity::kSources) {
    if (source.id == Kind::kLimitRange) continue;
    absl::Status status =
        kubectl.List({.path = kube::CollectionPath(source.api_version, source.resource, ""),
                      .accept = source.part == Part::kMetadata ? kube::Accept::kMetadata
                                                               : kube::Accept::kProtobuf},
                     [&](kube::Value object) {
                       inventory.PutOrNote(source.id, object);
                       return absl::OkStatus();
                     });
    if (status.ok()) inventory.MarkListed(source.id);
    if (status.ok() || (source.part == Part::kCustom && absl::IsNotFound(status))) continue;
    // The server refuses a kind before it looks whether it has it, and most clusters lack these.
    if (source.id < Kind::kMachineSet || !absl::IsPermissionDenied(status)) return status;
    if (kubectl.Send({.path = absl::StrCat("/apis/", source.api_version)}).ok())
      Warn(status.message());
  }
  return inventory;
}

}  // namespace vpa::cli

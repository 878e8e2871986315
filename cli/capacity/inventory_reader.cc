#include "cli/capacity/inventory_reader.h"

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/dump.h"
#include "cli/terminal.h"
#include "kube/discovery.h"
#include "kube/path.h"
#include "usage/text_input.h"

namespace vpa::cli {
namespace {

using capacity::Inventory;
using capacity::Kind;
using capacity::Source;

// Empty if the cluster lacks the kind. If discovery fails, the usual version is worth a try.
std::string VersionOf(const Source& source, kube::Client& client, kube::Discovery& discovery) {
  if (source.part != Source::Part::kDiscovered) return std::string(source.api_version);
  const auto found = net::Await<absl::StatusOr<kube::Resource>>(client.loop(), [&](auto done) {
    return discovery.Find(std::string(kube::GroupOf(source.api_version)), std::string(source.kind),
                          done);
  });
  if (found.ok()) return found->api_version;
  return std::string(absl::IsNotFound(found.status()) ? "" : source.api_version);
}

absl::Status ListKind(const Source& source, const std::string& version, Kubectl& kubectl,
                      Inventory& inventory) {
  absl::Status status =
      kubectl.List({.path = kube::CollectionPath(version, source.resource, ""),
                    .accept = source.part == Source::Part::kMetadata ? kube::Accept::kMetadata
                                                                     : kube::Accept::kProtobuf},
                   [&](kube::Value object) {
                     inventory.PutOrNote(source.id, object);
                     return absl::OkStatus();
                   });
  if (status.ok()) inventory.MarkListed(source.id);
  const bool may_lack = source.part >= Source::Part::kCustom || capacity::IsOptional(source.id);
  if (status.ok() || (may_lack && absl::IsNotFound(status))) return absl::OkStatus();
  if (!may_lack || !absl::IsPermissionDenied(status)) return status;
  // The server refuses a kind before it looks whether it has it, and most clusters lack these.
  if (source.part != Source::Part::kCustom ||
      kubectl.Send({.path = absl::StrCat("/apis/", version)}).ok()) {
    Warn(status.message());
  }
  return absl::OkStatus();
}

absl::Status ReadDump(const std::string& path, Inventory& inventory) {
  ASSIGN_OR_RETURN(const auto input, usage::TextInput::Open(path));
  return capacity::ReadDump([&](std::string& text) { return input->Read(text); }, inventory);
}

}  // namespace

absl::StatusOr<Inventory> ListInventory(Kubectl& kubectl) {
  Inventory inventory;
  kube::Discovery discovery(kubectl.client(), {});
  for (const Source& source : capacity::kSources) {
    if (source.id == Kind::kLimitRange) continue;
    const std::string version = VersionOf(source, kubectl.client(), discovery);
    if (!version.empty()) RETURN_IF_ERROR(ListKind(source, version, kubectl, inventory));
    if (inventory.nodes.empty()) break;
  }
  return inventory;
}

absl::StatusOr<Inventory> ReadDumps(std::span<const std::string> paths) {
  Inventory inventory;
  for (const std::string& path : paths) {
    if (const absl::Status status = WithContext(path, ReadDump(path, inventory)); !status.ok())
      return absl::Status(status.code(), Printable(status.message()));
  }
  for (const Kind kind : {Kind::kNode, Kind::kPod}) {
    if (inventory.Has(kind)) continue;
    return absl::InvalidArgumentError(absl::StrCat("the dump has no ",
                                                   capacity::SourceOf(kind).resource,
                                                   "; make one with `", kDumpCommand, "`"));
  }
  return inventory;
}

}  // namespace vpa::cli

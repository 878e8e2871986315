#include "kube/object_meta.h"

#include "absl/strings/str_cat.h"

namespace vpa::kube {

std::string FullName(std::string_view ns, std::string_view name) {
  return absl::StrCat(ns, ns.empty() ? "" : "/", name);
}

ObjectMeta ObjectMeta::Read(Value metadata) {
  ObjectMeta meta = {.value = metadata};
  metadata.ForEachField([&](const Field& field) {
    if (field.Is(1, "name")) meta.name = field.String();
    if (field.Is(3, "namespace")) meta.ns = field.String();
  });
  return meta;
}

std::optional<OwnerReference> ObjectMeta::Controller() const {
  std::optional<OwnerReference> owner;
  value.ForEachField([&](const Field& field) {
    if (owner || !field.Is(13, "ownerReferences") || !field.Get(6, "controller").Bool()) return;
    owner = {.api_version = field.Get(5, "apiVersion").String(),
             .kind = field.Get(1, "kind").String(),
             .name = field.Get(3, "name").String()};
  });
  return owner;
}

std::string_view ObjectMeta::Annotation(std::string_view key) const {
  std::string_view result;
  ForEachAnnotation([&](std::string_view found, std::string_view text) {
    if (found == key) result = text;
  });
  return result;
}

void ForEachString(Value parent, int number, std::string_view name, EntryVisitor visit) {
  parent.ForEachField([&](const Field& field) {
    if (!field.Is(number, name)) return;
    field.ForEachEntry([&](std::string_view key, Value text) { visit(key, text.String()); });
  });
}

}  // namespace vpa::kube

// The metadata that every API object has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "kube/value.h"

namespace vpa::kube {

struct OwnerReference {
  std::string_view api_version;
  std::string_view kind;
  std::string_view name;
};

// "namespace/name", or the name alone for a kind without namespaces.
std::string FullName(std::string_view ns, std::string_view name);

using EntryVisitor = absl::FunctionRef<void(std::string_view key, std::string_view value)>;

// Visits the map of strings that is the field `number` or `name` of `parent`.
void ForEachString(Value parent, int number, std::string_view name, EntryVisitor visit);

// Views into the object's Document.
struct ObjectMeta {
  // Reads the `metadata` of a whole object.
  static ObjectMeta Of(Value object) { return Read(object.Get(1, "metadata")); }
  static ObjectMeta Read(Value metadata);

  std::string FullName() const { return kube::FullName(ns, name); }

  // The rest is read on demand, since most callers want only the name.
  std::string_view ResourceVersion() const { return value.Get(6, "resourceVersion").String(); }
  std::string_view Uid() const { return value.Get(5, "uid").String(); }
  int64_t Generation() const { return value.Get(7, "generation").Int(); }
  std::optional<absl::Time> Created() const { return value.Get(8, "creationTimestamp").Time(); }
  // The first owner with `controller: true`.
  std::optional<OwnerReference> Controller() const;
  void ForEachLabel(EntryVisitor visit) const { ForEachString(value, 11, "labels", visit); }
  void ForEachAnnotation(EntryVisitor visit) const {
    ForEachString(value, 12, "annotations", visit);
  }
  // Empty if absent.
  std::string_view Annotation(std::string_view key) const;

  std::string_view name;
  std::string_view ns;
  Value value;
};

}  // namespace vpa::kube

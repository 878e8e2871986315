// Reads what `kubectl get -o json` or `-o yaml` printed: lists or single objects, one after
// another.
#pragma once

#include <cstddef>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "capacity/inventory.h"

namespace vpa::capacity {

// JSON is streamed, whatever its size. YAML is held whole, and parses many times more slowly.
inline constexpr size_t kMaxYamlBytes = size_t{64} << 20;

// Appends more UTF-8 to its argument, or returns false at the end.
using TextSource = absl::FunctionRef<absl::StatusOr<bool>(std::string&)>;

// Gets each object, and returns whether it is of a kind that is wanted.
using ObjectVisitor = absl::FunctionRef<bool(std::string_view api_version, std::string_view kind,
                                             kube::Value object)>;
absl::Status ReadDump(TextSource source, ObjectVisitor visit);

// Kinds that play no part are passed over. A malformed object of a kind that does goes
// into Inventory::unreadable.
absl::Status ReadDump(TextSource source, Inventory& inventory);

}  // namespace vpa::capacity

// Reads a HorizontalPodAutoscaler object.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "hpa/hpa.h"
#include "kube/value.h"

namespace vpa::hpa {

inline constexpr std::string_view kApiVersion = "autoscaling/v2";
inline constexpr std::string_view kKind = "HorizontalPodAutoscaler";
inline constexpr std::string_view kResource = "horizontalpodautoscalers";

struct Object {
  // The caller checks the object's status. A manifest of autoscaling/v1 will do.
  static Object Read(kube::Value object);

  std::string target_kind;
  std::string target_name;
  std::shared_ptr<const Hpa> hpa;  // never null
  // By metric, from its status; negative where that has none.
  std::vector<double> utilization;
};

// HPAs by what they scale. Of several, one that depends on requests counts, and then the first by
// name.
class ByTarget {
 public:
  void Add(std::string_view ns, const Object& object);
  // Null if there is none. The kind's letter case does not matter, and an empty one is any.
  const Object* Find(std::string_view ns, std::string_view kind, std::string_view name) const;
  bool empty() const { return objects_.empty(); }

 private:
  absl::flat_hash_map<std::string, std::vector<Object>> objects_;  // by "namespace/name"
};

}  // namespace vpa::hpa

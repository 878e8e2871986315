// Which checkpoint objects exist, by VPA. Their contents are not kept.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"

namespace vpa::recommender {

struct CheckpointRecord {
  std::string container;
  // Empty for upstream's name, "<vpa>-<container>".
  std::string unusual_name;
  // Guards our writes against anyone else's. 0 while we are creating it.
  int64_t generation = 0;
  uint16_t list_epoch = 0;
  bool readable = true;
  bool has_annotations = false;
  // Its contents are in the VPA's history.
  bool absorbed = false;
  // A write or a deletion is under way.
  bool busy = false;

  std::string Name(std::string_view vpa) const;
};

// Records are valid until the next Add or Erase.
class CheckpointIndex {
 public:
  using Records = std::vector<CheckpointRecord>;

  // Null if there are none.
  Records* Of(std::string_view ns, std::string_view vpa);
  CheckpointRecord* Find(std::string_view ns, std::string_view vpa, std::string_view name);
  CheckpointRecord& Add(std::string_view ns, std::string_view vpa, std::string_view container,
                        std::string_view name);
  void Erase(std::string_view ns, std::string_view vpa, std::string_view name);

  // Visits every record, and erases those for which `visit` returns true.
  void Sweep(
      absl::FunctionRef<bool(std::string_view ns, std::string_view vpa, CheckpointRecord&)> visit);

 private:
  absl::flat_hash_map<std::string, absl::flat_hash_map<std::string, Records>> by_namespace_;
};

}  // namespace vpa::recommender

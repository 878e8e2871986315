// The workloads in order of name, and reports on them. It belongs to the loop's thread, and no
// method does more than a small, fixed amount of work.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "absl/container/btree_set.h"
#include "absl/status/statusor.h"
#include "api/api.h"
#include "api/backend.h"

namespace vpa::api {

class Catalog {
 public:
  // How many workloads are looked at in one turn of the loop.
  static constexpr size_t kChunk = 100;

  struct Chunk {
    std::vector<Report> reports;
    // Where to go on from; empty at the end.
    std::optional<Name> last;
  };

  void Add(const Name& name) { names_.insert(name); }
  void Remove(const Name& name) { names_.erase(name); }

  // Matches among the next few names after `after`.
  Chunk Scan(const Backend& backend, const Filter& filter, const Name& after,
             explain::Detail detail) const;

 private:
  absl::btree_set<Name> names_;
};

// With `tuning`, what those settings would give.
Report Describe(const Name& name, const WorkloadView& view, explain::Detail detail,
                const Tuning* tuning = nullptr);

// Whether its policy is the filter's.
bool HasPolicy(const WorkloadView& view, const Filter& filter);

}  // namespace vpa::api

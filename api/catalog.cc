#include "api/catalog.h"

#include "api/input.h"
#include "explain/explain.h"

namespace vpa::api {

Catalog::Chunk Catalog::Scan(const Backend& backend, const Filter& filter, const Name& after,
                             explain::Detail detail) const {
  const Name first = {filter.ns, filter.name_prefix};
  auto next = after < first ? names_.lower_bound(first) : names_.upper_bound(after);
  Chunk chunk;
  for (size_t seen = 1; next != names_.end(); ++next, ++seen) {
    const bool admitted = filter.Admits(*next);
    // Within one namespace, the matches are adjacent.
    if (!admitted && !filter.ns.empty()) break;
    if (admitted) {
      const absl::StatusOr<WorkloadView> view = backend.Find(*next);
      if (view.ok() && HasPolicy(*view, filter)) {
        chunk.reports.push_back(Describe(*next, *view, detail));
      }
    }
    if (seen == kChunk) {
      chunk.last = *next;
      break;
    }
  }
  return chunk;
}

Report Describe(const Name& name, const WorkloadView& view, explain::Detail detail,
                const Tuning* tuning) {
  Report report = {.ns = name.ns,
                   .name = name.name,
                   .target_kind = std::string(view.target_kind),
                   .target_name = std::string(view.target_name),
                   .update_mode = std::string(view.update_mode),
                   .pods = view.pods};
  const engine::Workload& workload = *view.workload;
  engine::Settings settings = workload.settings();
  if (tuning != nullptr) Apply(*tuning, settings);
  report.explanation = explain::Explain(workload, workload.Preview(settings), detail);
  return report;
}

bool HasPolicy(const WorkloadView& view, const Filter& filter) {
  return !filter.policy || filter.policy == view.workload->policy();
}

}  // namespace vpa::api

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
      const absl::StatusOr<Subject> subject = backend.Find(*next);
      if (subject.ok() && HasPolicy(*subject, filter)) {
        chunk.reports.push_back(Describe(*next, *subject, detail));
      }
    }
    if (seen == kChunk) {
      chunk.last = *next;
      break;
    }
  }
  return chunk;
}

Report Describe(const Name& name, const Subject& subject, explain::Detail detail,
                const Tuning* tuning) {
  Report report = {.ns = name.ns,
                   .name = name.name,
                   .target_kind = std::string(subject.target_kind),
                   .target_name = std::string(subject.target_name),
                   .update_mode = std::string(subject.update_mode),
                   .pods = subject.pods};
  policy::Settings settings = *subject.settings;
  policy::Options options = *subject.options;
  if (tuning != nullptr) Apply(*tuning, settings, options);
  report.explanation = explain::Explain(*subject.workload, settings, options, detail);
  return report;
}

bool HasPolicy(const Subject& subject, const Filter& filter) {
  return !filter.policy || filter.policy == policy::PolicyOf(*subject.settings, *subject.options);
}

}  // namespace vpa::api

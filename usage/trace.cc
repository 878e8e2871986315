#include "usage/trace.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <tuple>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"

namespace vpa::usage {
namespace {

static_assert(sizeof(Sample) == 32);

void SortPods(WorkloadTrace& workload) {
  std::vector<std::string> sorted = workload.pods;
  std::ranges::sort(sorted);
  for (ContainerTrace& container : workload.containers) {
    for (Origin& origin : container.origins) {
      origin.pod = std::ranges::lower_bound(sorted, workload.pods[origin.pod]) - sorted.begin();
    }
  }
  workload.pods = std::move(sorted);
}

// Sorts the samples and merges repeats. Returns how many of those disagreed.
int64_t SortSamples(ContainerTrace& container) {
  std::vector<Sample>& samples = container.samples;
  const auto before = [&](const Sample& a, const Sample& b) {
    if (a.time_ms != b.time_ms) return a.time_ms < b.time_ms;
    const Origin& x = container.OriginOf(a);
    const Origin& y = container.OriginOf(b);
    return std::tie(x.pod, y.request, y.limit) <
           std::tie(y.pod, x.request, x.limit);  // the highest first
  };
  if (!std::ranges::is_sorted(samples, before)) std::ranges::sort(samples, before);

  int64_t conflicts = 0;
  size_t last = 0;
  for (size_t i = 1; i < samples.size(); ++i) {
    Sample& kept = samples[last];
    const Sample& next = samples[i];
    if (next.time_ms != kept.time_ms ||
        container.OriginOf(next).pod != container.OriginOf(kept).pod) {
      samples[++last] = next;
      continue;
    }
    conflicts += kept.observed.Merge(next.observed) ? 1 : 0;
  }
  samples.resize(last + 1);
  samples.shrink_to_fit();
  return conflicts;
}

absl::Status TooMany(int64_t limit, std::string_view what) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "there are more than %d %s; take fewer namespaces or a shorter time", limit, what));
}

}  // namespace

absl::Status TraceBuilder::Add(const Row& row) {
  if (++rows_ > kMaxRows) return TooMany(kMaxRows, "rows");
  const std::string_view names[] = {row.ns, row.workload, row.pod, row.container};
  size_t size = sizeof(row.request) + sizeof(row.limit);
  for (const std::string_view name : names) size += sizeof(uint32_t) + name.size();
  key_.resize(size);
  char* out = key_.data();
  for (const std::string_view name : names) {
    const auto length = static_cast<uint32_t>(name.size());
    std::memcpy(out, &length, sizeof(length));
    out = std::ranges::copy(name, out + sizeof(length)).out;
  }
  std::memcpy(out, &row.request, sizeof(row.request));
  std::memcpy(out + sizeof(row.request), &row.limit, sizeof(row.limit));

  auto found = places_.find(key_);
  if (found == places_.end()) {
    Place place = {};
    RETURN_IF_ERROR(
        AddOrigin(row, 2 * sizeof(uint32_t) + row.ns.size() + row.workload.size(), place));
    found = places_.emplace(key_, place).first;
  }
  const auto& [workload, container, origin] = found->second;
  workload->containers[container].samples.push_back({row.time_ms, origin, row.observed});
  return absl::OkStatus();
}

absl::Status TraceBuilder::AddOrigin(const Row& row, size_t workload_key_size, Place& place) {
  if (places_.size() >= kMaxOrigins) return TooMany(kMaxOrigins, "different containers of pods");
  Draft*& draft = workloads_[std::string_view(key_).substr(0, workload_key_size)];
  if (draft == nullptr) {
    draft = &drafts_.emplace_back();
    draft->workload = {std::string(row.ns), std::string(row.workload), std::string(row.kind)};
  }
  WorkloadTrace& workload = draft->workload;
  if (!draft->containers.contains(row.container)) {
    if (workload.containers.size() >= kMaxContainersPerWorkload) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "workload %s has more than %d containers; give containers' names, not their ids",
          Quoted(row.workload), kMaxContainersPerWorkload));
    }
    draft->containers[row.container] = workload.containers.size();
    workload.containers.push_back({std::string(row.container)});
  }
  const uint32_t container = draft->containers[row.container];
  workload.containers[container].init |= row.init;
  std::vector<Origin>& origins = workload.containers[container].origins;
  if (origins.size() >= size_t{1} << Sample::kOriginBits) {
    return TooMany(1 << Sample::kOriginBits, "pods and requests in " + Quoted(row.workload));
  }
  const auto [pod, is_new] = draft->pods.try_emplace(row.pod, workload.pods.size());
  if (is_new) workload.pods.emplace_back(row.pod);
  place = {&workload, container, static_cast<uint32_t>(origins.size())};
  origins.push_back({pod->second, row.request, row.limit});
  return absl::OkStatus();
}

Trace TraceBuilder::Finish() && {
  places_ = {};
  Trace trace = {.first_ms = drafts_.empty() ? 0 : std::numeric_limits<int64_t>::max()};
  for (Draft& draft : drafts_) {
    WorkloadTrace& workload = trace.workloads.emplace_back(std::move(draft.workload));
    SortPods(workload);
    std::ranges::sort(workload.containers, {}, &ContainerTrace::name);
    for (ContainerTrace& container : workload.containers) {
      trace.conflicts += SortSamples(container);
      trace.rows += std::ssize(container.samples);
      trace.first_ms = std::min<int64_t>(trace.first_ms, container.samples.front().time_ms);
      trace.last_ms = std::max<int64_t>(trace.last_ms, container.samples.back().time_ms);
    }
  }
  std::ranges::sort(trace.workloads, {},
                    [](const WorkloadTrace& w) { return std::tie(w.ns, w.name); });
  return trace;
}

}  // namespace vpa::usage

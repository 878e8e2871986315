// cAdvisor's series for throttling and page cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace vpa::usage {

inline constexpr std::string_view kThrottledMetric = "container_cpu_cfs_throttled_periods_total";
inline constexpr std::string_view kPeriodsMetric = "container_cpu_cfs_periods_total";
// The page cache in the working set. Older kubelets have only all the cache, in or out of it.
inline constexpr std::string_view kActiveFileMetric = "container_memory_total_active_file_bytes";
inline constexpr std::string_view kCacheMetric = "container_memory_cache";
inline constexpr std::string_view kRssMetric = "container_memory_rss";

// The part of a working set that is not page cache. The three need not be of the same moment, and
// `rss` is negative if it is not known.
inline int64_t WithoutCache(int64_t working_set, int64_t cache, int64_t rss) {
  return std::clamp<int64_t>(std::max(working_set - cache, rss), 0, working_set);
}

}  // namespace vpa::usage

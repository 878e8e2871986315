// The API in plain C++: what the gRPC module translates to and from snug/v1/snug.proto.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "explain/explain.h"
#include "explain/explanation.h"
#include "model/resource.h"
#include "model/size.h"
#include "policy/settings.h"

namespace vpa::api {

struct Name {
  std::string ns;
  std::string name;

  friend auto operator<=>(const Name&, const Name&) = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Name& self) {
    return H::combine(std::move(hash), self.ns, self.name);
  }
};

// What the API tells of one workload. Current requests are not here: read them from the pods.
struct Report {
  std::string ns;
  std::string name;  // the VPA's, or that of an ingested workload
  // From the VPA; empty in standalone mode.
  std::string target_kind;
  std::string target_name;
  std::string update_mode;
  int32_t pods = 0;
  explain::Explanation explanation;
};

// One remote call.
struct Call {
  std::string token;
  bool certified = false;  // TLS verified the caller's certificate
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::function<bool()> cancelled = [] { return false; };
  // Breaks the call off, even in mid-write. Thread-safe.
  std::function<void()> cancel = [] {};
};

struct Filter {
  std::string ns;
  std::string name_prefix;
  std::optional<policy::Kind> policy;

  bool Admits(const Name& name) const {
    return (ns.empty() || ns == name.ns) && name.name.starts_with(name_prefix);
  }
};

struct ListQuery {
  Filter filter;
  int page_size = 0;
  std::string page_token;
  explain::Detail detail = explain::Detail::kBrief;
};

struct Page {
  std::vector<Report> reports;
  std::string next_token;
};

enum class Change : uint8_t { kUpdated, kDeleted, kSynced };

// A caller's changes to a workload's settings.
struct Tuning {
  struct Container {
    std::string name;
    bool off = false;
    model::Usage min_allowed = {};  // zero is no limit
    model::Usage max_allowed = {};
    std::optional<double> oom_bump_ratio;
    std::optional<int64_t> oom_min_bump_bytes;
    std::optional<int64_t> window_seconds;
  };

  std::optional<policy::Kind> policy;
  std::optional<policy::Risk> risk;
  std::optional<bool> in_place;
  model::PerResource<std::optional<double>> percentile;
  std::optional<double> margin;
  std::vector<Container> containers;
  std::vector<std::string> sidecars;
};

struct Comparison {
  Report current;
  Report preview;
};

struct Batch {
  // A batch is applied in one go, on the loop's thread.
  static constexpr int kMaxItems = 10'000;

  struct Workload {
    std::string name;
    Tuning tuning;
  };
  // A sample, or an OOM kill at that much memory.
  struct Item {
    bool is_kill = false;
    std::string workload;
    std::string pod;
    std::string container;
    std::optional<absl::Time> time;
    model::PerResource<std::optional<model::Amount>> amounts;
    // Empty if the caller does not say. A kill has only the memory limit.
    std::optional<model::Size> size;
    std::optional<double> throttled;
    std::optional<model::Amount> cache_bytes;
  };

  std::string ns;
  std::vector<Workload> workloads;
  std::vector<Item> observations;
  std::vector<std::string> deletions;
  bool sync = false;
};

struct Receipt {
  int accepted = 0;
  int repeated = 0;
  int rejected = 0;
  std::vector<std::string> errors;
};

// Thread-safe. Each method blocks, checks who is calling, and gives the status to answer with.
class Api {
 public:
  // These return false once the caller has gone.
  using WatchWriter = absl::FunctionRef<bool(Change, const Report&)>;
  using ReceiptWriter = absl::FunctionRef<bool(const Receipt&)>;
  // Gives nothing at the end of the stream.
  using BatchReader = absl::FunctionRef<std::optional<absl::StatusOr<Batch>>()>;

  virtual ~Api() = default;

  virtual absl::Status Authenticate(const Call& call) = 0;
  virtual absl::StatusOr<Report> Get(const Call& call, Name name, explain::Detail detail) = 0;
  virtual absl::StatusOr<Page> List(const Call& call, const ListQuery& query) = 0;
  virtual absl::Status Watch(const Call& call, const Filter& filter, WatchWriter write) = 0;
  virtual absl::StatusOr<Comparison> Preview(const Call& call, Name name, Tuning tuning) = 0;
  virtual absl::Status Ingest(const Call& call, BatchReader read, ReceiptWriter write) = 0;
};

}  // namespace vpa::api

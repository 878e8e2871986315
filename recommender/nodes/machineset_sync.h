// --sync-machinesets: keeps the scale-from-zero annotations of every MachineSet in step.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "capacity/scale_annotations.h"
#include "kube/client.h"
#include "kube/failure_log.h"
#include "kube/feed.h"
#include "recommender/options.h"
#include "recommender/request_queue.h"

namespace vpa::recommender {

// A MachineSet gets at most one write in each round, so a rival cannot make it spin. A write that
// conflicts is dropped, since the watch brings the newer object.
class MachineSetSync : private kube::Store {
 public:
  MachineSetSync(kube::Client& client, const Options& options, std::function<bool()> may_write);

 private:
  struct Entry {
    capacity::MachineSet set;
    std::vector<capacity::Finding> findings;
    bool due = false;
    bool writing = false;
    bool listed = true;
  };

  void BeginList() override;
  void EndList() override;
  absl::Status Upsert(kube::Value object) override;
  absl::Status Remove(kube::Value object) override;

  void ScheduleRound(absl::Duration delay);
  std::optional<RequestQueue::Job> Write(const std::string& key);

  net::EventLoop& loop_;
  const absl::Duration interval_;
  absl::flat_hash_map<std::string, Entry> sets_;  // by namespace/name
  kube::FailureLog log_;
  RequestQueue queue_;
  kube::Feed feed_;
  net::Pending round_;
};

}  // namespace vpa::recommender

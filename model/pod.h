// A pod: the source of samples and OOM kills for the workloads that it has joined.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "model/history.h"
#include "model/resource.h"
#include "model/size.h"
#include "model/snapshot.h"

namespace vpa::model {

class HistorySet;

class Pod {
 public:
  explicit Pod(std::string_view name) : name_(name) {}
  Pod(const Pod&) = delete;
  Pod& operator=(const Pod&) = delete;
  ~Pod() { LeaveAll(); }

  const std::string& name() const { return name_; }

  // Starts feeding `set` from these containers, which have distinct names. A pod may feed
  // several workloads. Joining again changes the containers, and keeps the windows of those that
  // stay.
  void Join(HistorySet& set, std::span<const std::string> containers);
  // What the pod has fed stays in the workload; its open peaks become final.
  void Leave(HistorySet& set);
  void LeaveAll();

  // Of any container, or its latest kill; kNever if there is neither.
  Instant last_heard() const;

  // False once it has succeeded or failed.
  void SetRunning(bool running);
  bool running() const { return running_; }

  // Null if it is not known.
  const std::shared_ptr<const PodSize>& size() const { return size_; }
  void SetSize(std::shared_ptr<const PodSize> size);
  void SetSize(std::string_view container, const Size& size);

  // `now` only guards against wrong clocks. A point of stored
  // history stands for the `minutes` before it, and counts as that many live samples.
  Outcome AddSample(std::string_view container, absl::Time time, const Observation& observed,
                    absl::Time now, int minutes = 1);
  // A kill may be reported any number of times; it counts once.
  Outcome AddKill(std::string_view container, const OomKill& kill, absl::Time now);

 private:
  friend class History;

  // One container, as one workload sees it.
  struct Track {
    History* history;
    Window window;
  };

  static constexpr int32_t kNotStarted = std::numeric_limits<int32_t>::max();

  bool Feeds(const HistorySet& set) const;
  // How long it has run at `time`, which is that of a sample for `window`.
  int MinutesRun(Instant time, const Window& window);

  std::string name_;
  std::vector<Track> tracks_;  // those of one workload are adjacent
  std::shared_ptr<const PodSize> size_;
  // Minutes since 1970 at its first sample. Fits in the padding.
  int32_t started_ = kNotStarted;
  bool running_ = true;
};

}  // namespace vpa::model

// A Prometheus on loopback with constant usage, which answers by the metrics that a request names.
#pragma once

#include <climits>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "tests/net/fake_server.h"

namespace vpa::recommender {

// It has cAdvisor's CPU and memory series for the container "app" of pods in kShop. It ignores
// matchers and functions, so a pod's value is the same in every query of that metric.
class FakePrometheus {
 public:
  struct Pod {
    std::string name;
    int64_t cores = 0;
    int64_t bytes = 0;
    bool has_samples = true;  // otherwise its series are only listed
  };
  enum class Mode : uint8_t {
    kHanging,  // requests wait for another mode
    kUp,
    kEmpty,
    kDown,
    kForbidden,
  };

  // It hangs at first.
  explicit FakePrometheus(std::vector<Pod> pods);
  ~FakePrometheus() { SetMode(Mode::kDown); }

  void SetMode(Mode mode);
  // Answers range queries as if down, once it has answered that many in all.
  void LimitRangeQueries(int limit);
  // Those that it has answered.
  int CountRangeQueries();
  std::string url() const { return server_.url(); }

 private:
  void Handle(const net::SeenRequest& request, net::Responder& peer);

  const std::vector<Pod> pods_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // Guarded by mutex_.
  Mode mode_ = Mode::kHanging;
  int range_queries_ = 0;
  int range_query_limit_ = INT_MAX;
  net::FakeServer server_;
};

}  // namespace vpa::recommender

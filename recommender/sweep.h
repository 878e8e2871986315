// Visits every VPA a slice at a time, so that a large cluster does not hold the event loop.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "net/event_loop.h"
#include "recommender/cluster/cluster.h"

namespace vpa::recommender {

class Sweep {
 public:
  static constexpr int kVpasInSlice = 1000;

  struct Steps {
    std::function<void(Namespace&)> begin_namespace;
    std::function<void(Vpa&)> visit;
    std::function<void()> done;
  };

  explicit Sweep(net::EventLoop& loop) : loop_(loop) {}

  // The first slice runs at once. No namespace may be erased before `done`. VPAs may come and go:
  // each is visited if it is there both when its namespace begins and at its turn.
  void Start(const Cluster& cluster, Steps steps);
  void Cancel() { next_slice_ = {}; }

 private:
  void RunSlice();

  net::EventLoop& loop_;
  Steps steps_;
  // What is left, last first.
  std::vector<Namespace*> namespaces_;
  std::vector<std::weak_ptr<Vpa>> vpas_;
  net::Pending next_slice_;
};

}  // namespace vpa::recommender

// What a pod's containers were given, and what their specs say of how they use it.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "model/resource.h"

namespace vpa::model {

// What a container's runtime is told about its heap.
struct Heap {
  // About what a JVM needs beside a heap of that size: metaspace, code, stacks and the collector.
  static double WithJvmOverhead(double bytes) { return bytes * 1.1 + (300 << 20); }
  friend bool operator==(const Heap&, const Heap&) = default;

  // A fixed heap with its overhead; 0 if none is declared.
  Amount bytes = 0;
  // The part of the memory limit that the heap takes; 0 if it does not follow the limit.
  float share = 0;
  // Its settings come from somewhere that cannot be read, such as a ConfigMap.
  bool unreadable = false;
};

// One container's. An amount of 0 is none, or not known.
struct Size {
  // By how much the limit passes the request; 0 without both.
  double LimitRatio(Resource resource) const {
    if (request[resource] == 0) return 0;
    return static_cast<double>(limit[resource]) / static_cast<double>(request[resource]);
  }
  friend bool operator==(const Size&, const Size&) = default;

  Usage request = {};
  Usage limit = {};
  Heap heap;
  // Whether a resize in place restarts it.
  PerResource<bool> restarts = {};
};

// One pod's. Replicas share one, so that a pod costs a pointer.
struct PodSize {
  using Key = uint32_t;
  struct Container {
    friend bool operator==(const Container&, const Container&) = default;
    Key key = 0;
    Size size;
  };

  // Stands for a name. It is never stored.
  static Key KeyOf(std::string_view name);

  // Null if there is none.
  const Size* Find(std::string_view container) const;
  Size& FindOrAdd(Key key);
  // Takes in another pod's, so that advice that is safe for the result is safe for both: the higher
  // requests and heaps, with the tighter ratio of limit to request.
  void Widen(const PodSize& other);
  friend bool operator==(const PodSize&, const PodSize&) = default;

  absl::InlinedVector<Container, 2> containers;
  // The pod-level limit; 0 if there is none.
  Amount memory_limit = 0;
  // What a ResourceQuota's scopes select by. The class is 0 if there is none.
  Key priority_class = 0;
  bool has_deadline = false;
};

}  // namespace vpa::model

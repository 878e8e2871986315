// Queues requests on behalf of VPAs, which may be deleted while they wait.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "recommender/cluster/vpa.h"
#include "recommender/request_queue.h"

namespace vpa::recommender {

class VpaQueue : public RequestQueue {
 public:
  using RequestQueue::RequestQueue;

  // Calls `recipe` with the VPA when its turn comes, if it still exists. Returns false, and does
  // nothing, if the VPA waits already with this priority and `tag`.
  template <typename VpaRecipe>
  bool PushOnce(Vpa& vpa, int priority, size_t tag, VpaRecipe recipe) {
    const size_t key = KeyOf(vpa, priority, tag);
    if (!waiting_.insert(key).second) return false;
    Push(priority,
         [this, key, weak = vpa.weak_from_this(),
          recipe = std::move(recipe)]() -> std::optional<Job> {
           waiting_.erase(key);
           const std::shared_ptr<Vpa> alive = weak.lock();
           return alive ? recipe(*alive) : std::nullopt;
         });
    return true;
  }

  bool Has(const Vpa& vpa, int priority, size_t tag) const {
    return waiting_.contains(KeyOf(vpa, priority, tag));
  }

 private:
  // No other VPA can get this address while a weak pointer to it waits.
  static size_t KeyOf(const Vpa& vpa, int priority, size_t tag) {
    return absl::HashOf(&vpa, priority, tag);
  }

  absl::flat_hash_set<size_t> waiting_;
};

}  // namespace vpa::recommender

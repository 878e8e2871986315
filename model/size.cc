#include "model/size.h"

#include <algorithm>
#include <cmath>

#include "model/snapshot.h"

namespace vpa::model {
namespace {

void WidenSize(const Size& other, Size& own) {
  for (const Resource resource : kResources) {
    const double ours = own.LimitRatio(resource);
    const double theirs = other.LimitRatio(resource);
    const double ratio = ours > 0 && theirs > 0 ? std::min(ours, theirs) : std::max(ours, theirs);
    own.request[resource] = std::max(own.request[resource], other.request[resource]);
    own.limit[resource] =
        ratio > 0 ? ToAmount(std::round(ratio * static_cast<double>(own.request[resource])))
                  : std::max(own.limit[resource], other.limit[resource]);
    own.restarts[resource] |= other.restarts[resource];
  }
  own.heap = {std::max(own.heap.bytes, other.heap.bytes),
              std::max(own.heap.share, other.heap.share),
              own.heap.unreadable || other.heap.unreadable};
}

}  // namespace

PodSize::Key PodSize::KeyOf(std::string_view name) {
  const uint64_t hash = StableHash(name);
  return static_cast<Key>(hash ^ (hash >> 32));
}

const Size* PodSize::Find(std::string_view container) const {
  const auto* const found = std::ranges::find(containers, KeyOf(container), &Container::key);
  return found != containers.end() ? &found->size : nullptr;
}

Size& PodSize::FindOrAdd(Key key) {
  auto* const found = std::ranges::find(containers, key, &Container::key);
  return found != containers.end() ? found->size : containers.emplace_back(Container{key}).size;
}

void PodSize::Widen(const PodSize& other) {
  for (const auto& [key, size] : other.containers) WidenSize(size, FindOrAdd(key));
}

}  // namespace vpa::model

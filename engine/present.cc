#include "engine/present.h"

#include <algorithm>

#include "model/history_set.h"
#include "model/pod.h"

namespace vpa::engine {

Present Present::Of(Histories histories) {
  using Container = model::PodSize::Container;
  Present present;
  if (histories.empty()) return present;
  const model::PodSize* last = nullptr;
  for (const model::Pod* pod : histories.front()->set().pods()) {
    if (!pod->running() || !pod->size()) continue;
    ++present.pods;
    if (pod->size().get() == last) continue;
    present.uniform &=
        last == nullptr || std::ranges::equal(last->containers, pod->size()->containers,
                                              [](const Container& a, const Container& b) {
                                                return a.size.request == b.size.request;
                                              });
    last = pod->size().get();
    present.size.Widen(*last);
  }
  return present;
}

}  // namespace vpa::engine

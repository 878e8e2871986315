#include "engine/guards/safety.h"

namespace vpa::engine::guards {

void NoEvidence(Draft& draft) {
  for (const model::Resource resource : model::kResources) {
    std::optional<Sizing>& own = draft.resources[resource];
    const model::Amount request = draft.size().request[resource];
    if (own && (draft.young() || own->estimate.usage == 0)) {
      own->Raise(Step::kNoEvidence, request, request);
    }
  }
}

}  // namespace vpa::engine::guards

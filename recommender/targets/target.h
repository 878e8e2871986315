// From a VPA's targetRef to the selector of its pods, with upstream's checks and messages.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "recommender/objects/vpa_object.h"
#include "recommender/targets/controller.h"

namespace vpa::recommender {

// Finds a controller in the VPA's namespace. Fails with NotFound if there is no such object or it
// has no scale subresource, or see NotKnownYet.
using FindController = absl::FunctionRef<absl::StatusOr<const Controller*>(const ObjectRef&)>;

// Returns the target, if it has a selector and is the topmost controller. An error's message is
// that of the ConfigUnsupported condition; Unavailable is as for NotKnownYet.
absl::StatusOr<const Controller*> ResolveTarget(const ObjectRef& target, FindController find);

}  // namespace vpa::recommender

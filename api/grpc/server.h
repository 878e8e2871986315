// The gRPC server.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "api/module.h"

namespace vpa::api {

absl::StatusOr<std::unique_ptr<Server>> StartServer(ServerSetup setup);

}  // namespace vpa::api

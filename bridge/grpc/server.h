// The gRPC server.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "bridge/module.h"

namespace vpa::bridge {

absl::StatusOr<std::unique_ptr<Server>> StartServer(ServerSetup setup);

}  // namespace vpa::bridge

// The gRPC client.
#pragma once

#include <memory>

#include "bridge/client.h"
#include "bridge/module.h"

namespace vpa::bridge {

// As Module::Connect.
std::unique_ptr<Client> MakeClient(const ClientOptions& options, const ClientKeys& keys,
                                   bool may_use_proxy);

}  // namespace vpa::bridge

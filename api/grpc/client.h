// The gRPC client.
#pragma once

#include <memory>

#include "api/client.h"
#include "api/module.h"

namespace vpa::api {

// As Module::Connect.
std::unique_ptr<Client> MakeClient(const ClientOptions& options, const ClientKeys& keys,
                                   bool may_use_proxy);

}  // namespace vpa::api

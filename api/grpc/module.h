// What libsnug_grpc.so offers; server.cc and client.cc each define their half.
#pragma once

#include "api/module.h"

namespace vpa::api {

class GrpcModule : public Module {
 public:
  absl::StatusOr<std::unique_ptr<Server>> Serve(ServerSetup setup) override;
  std::unique_ptr<Client> Connect(const ClientOptions& options, const ClientKeys& keys,
                                  bool may_use_proxy) override;
};

}  // namespace vpa::api

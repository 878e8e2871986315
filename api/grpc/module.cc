// The module's entry point.
#include "api/module.h"

#include <string_view>
#include <utility>

#include "absl/log/globals.h"
#include "api/grpc/client.h"
#include "api/grpc/server.h"
#include "base/version.h"

namespace vpa::api {
namespace {

class GrpcModule : public Module {
 public:
  absl::StatusOr<std::unique_ptr<Server>> Serve(ServerSetup setup) override {
    return StartServer(std::move(setup));
  }

  std::unique_ptr<Client> Connect(const ClientOptions& options, const ClientKeys& keys,
                                  bool may_use_proxy) override {
    return MakeClient(options, keys, may_use_proxy);
  }
};

}  // namespace
}  // namespace vpa::api

vpa::api::Module* SnugGrpcModule(const char* version) {
  // gRPC shares our logging, and at our default verbosity it would tell of every connection.
  for (const char* sources : {"*src/core/*", "*src/cpp/*"}) absl::SetVLogLevel(sources, 0);
  static vpa::api::GrpcModule module;
  return std::string_view(version) == vpa::kVersion ? &module : nullptr;
}

// The module's entry point.
#include "bridge/module.h"

#include <string_view>
#include <utility>

#include "absl/log/globals.h"
#include "base/version.h"
#include "bridge/grpc/client.h"
#include "bridge/grpc/server.h"

namespace vpa::bridge {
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
}  // namespace vpa::bridge

vpa::bridge::Module* SnugGrpcModule(const char* version) {
  // gRPC shares our logging, and at our default verbosity it would tell of every connection.
  for (const char* sources : {"*src/core/*", "*src/cpp/*"}) absl::SetVLogLevel(sources, 0);
  static vpa::bridge::GrpcModule module;
  return std::string_view(version) == vpa::kVersion ? &module : nullptr;
}

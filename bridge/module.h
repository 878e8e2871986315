// The seam to libsnug_grpc.so, which holds all code that needs gRPC. Merely loading gRPC and
// protobuf costs about 8 MiB, so `snug` opens the module only when asked to serve or call the API.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "bridge/client.h"

namespace vpa::bridge {

class Module {
 public:
  virtual ~Module() = default;
  virtual absl::StatusOr<std::unique_ptr<Client>> Connect(const ClientOptions& options) = 0;
};

// Looks beside the program, then in ../lib. The module stays loaded.
absl::StatusOr<Module*> LoadModule();

}  // namespace vpa::bridge

// The module's one export. Null unless it is of that version of Snug.
extern "C" vpa::bridge::Module* SnugGrpcModule(const char* version);

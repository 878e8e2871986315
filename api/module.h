// The seam to libsnug_grpc.so, which holds all code that needs gRPC. Merely loading gRPC and
// protobuf costs about 8 MiB, so `snug` opens the module only when asked to serve or call the API.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "api/api.h"
#include "api/client.h"

namespace vpa::api {

// The files are read again when they change. With none, the server speaks plaintext.
struct ServerTls {
  std::string cert_file;
  std::string key_file;
  std::string client_ca_file;
};

struct ServerSetup {
  std::string address;
  ServerTls tls;
  // These are called on the server's threads.
  Api* api = nullptr;
  std::string (*summarize)(model::Resource, const explain::Resource&) = nullptr;
  std::function<void(std::string_view method, absl::StatusCode)> finished;
};

// Destroying it waits a moment for calls to end, then cancels them.
class Server {
 public:
  virtual ~Server() = default;
  virtual int port() const = 0;
  // What the health service says; not serving at first.
  virtual void SetServing(bool serving) = 0;
};

// PEM text.
struct ClientKeys {
  std::string ca;
  std::string certificate;
  std::string key;
};

class Module {
 public:
  virtual ~Module() = default;
  virtual absl::StatusOr<std::unique_ptr<Server>> Serve(ServerSetup setup) = 0;
  // `options.tls` alone decides on TLS, and the options' files are not read.
  virtual std::unique_ptr<Client> Connect(const ClientOptions& options, const ClientKeys& keys,
                                          bool may_use_proxy) = 0;
};

// Looks beside the program, then in ../lib. The module stays loaded.
absl::StatusOr<Module*> LoadModule();

}  // namespace vpa::api

// The module's one export. Null unless it is of that version of Snug.
extern "C" [[gnu::visibility("default")]] vpa::api::Module* SnugGrpcModule(const char* version);

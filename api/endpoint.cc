#include "api/endpoint.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "api/dispatcher.h"
#include "base/status.h"
#include "explain/explain.h"
#include "net/endpoint.h"

namespace vpa::api {
namespace {

// gRPC would start regardless, and then fail every handshake.
absl::Status CheckFiles(const ServerTls& tls) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  const auto refuse = [](std::string_view flag, std::string_view file, std::string_view wanted) {
    ERR_clear_error();
    return absl::InvalidArgumentError(
        absl::StrCat("--", flag, "=", file, " must be a readable PEM file with ", wanted));
  };
  if (SSL_CTX_use_certificate_chain_file(context.get(), tls.cert_file.c_str()) != 1) {
    return refuse("grpc-tls-cert-file", tls.cert_file, "a certificate");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), tls.key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return refuse("grpc-tls-key-file", tls.key_file, "that certificate's key, unencrypted");
  }
  if (!tls.client_ca_file.empty() &&
      SSL_CTX_load_verify_file(context.get(), tls.client_ca_file.c_str()) != 1) {
    return refuse("grpc-client-ca-file", tls.client_ca_file, "a certificate");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Validate(const Options& options) {
  const auto& [cert, key, client_ca] = options.tls;
  const bool identifies = !client_ca.empty() || options.token_auth;
  if (options.address.empty()) {
    if (cert.empty() && key.empty() && !identifies && !options.ingest) return absl::OkStatus();
    return absl::InvalidArgumentError(
        "the other --grpc flags do nothing without --grpc-address; add it, or remove them");
  }
  const absl::StatusOr<net::Address> address = net::Address::Parse(options.address);
  RETURN_IF_ERROR(WithContext("--grpc-address", address.status()));
  if (cert.empty() != key.empty() || (cert.empty() && !client_ca.empty())) {
    return absl::InvalidArgumentError(
        "TLS needs both --grpc-tls-cert-file and --grpc-tls-key-file");
  }
  if (address->IsLoopback() || (!cert.empty() && identifies)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(
      "--grpc-address=", options.address,
      " is not loopback, so it needs TLS (--grpc-tls-cert-file and --grpc-tls-key-file) and a way "
      "to identify callers (--grpc-client-ca-file or --grpc-token-auth); or listen on 127.0.0.1:",
      address->port));
}

absl::StatusOr<std::unique_ptr<Endpoint>> Endpoint::Start(const Options& options, Host host) {
  RETURN_IF_ERROR(Validate(options));
  if (options.token_auth && host.client == nullptr) {
    return absl::InvalidArgumentError(
        "--grpc-token-auth needs Kubernetes; with --standalone use --grpc-client-ca-file");
  }
  const bool tls = !options.tls.cert_file.empty();
  if (tls) RETURN_IF_ERROR(CheckFiles(options.tls));
  ASSIGN_OR_RETURN(const net::Address address, net::Address::Parse(options.address));
  ASSIGN_OR_RETURN(Module* const module, LoadModule());

  auto endpoint = std::make_unique<Endpoint>();
  const Access::Options access = {
      .certificates = !options.tls.client_ca_file.empty(),
      .reviewer = options.token_auth ? host.client : nullptr,
      .trust_for = std::clamp(host.interval / 2, absl::Seconds(1), absl::Seconds(30))};
  endpoint->dispatcher_ = std::make_unique<Dispatcher>(
      host.loop, Dispatcher::Options{.access = access,
                                     .ingest = options.ingest,
                                     .serving_changed = [self = endpoint.get()](bool serving) {
                                       self->server_->SetServing(serving);
                                     }});
  const std::string bound = address.host.empty() ? "[::]" : address.host;
  ASSIGN_OR_RETURN(endpoint->server_,
                   module->Serve({.address = absl::StrCat(bound, ":", address.port),
                                  .tls = options.tls,
                                  .api = endpoint->dispatcher_.get(),
                                  .summarize = explain::Sentence,
                                  .finished = std::move(host.finished)}));
  LOG(INFO) << "The gRPC API listens on " << bound << ":" << endpoint->server_->port()
            << (tls ? " with TLS" : " in plaintext");
  return endpoint;
}

Endpoint::~Endpoint() {
  if (dispatcher_) dispatcher_->Close();
}

Listener& Endpoint::listener() { return *dispatcher_; }

}  // namespace vpa::api

// kubectl's habits, for every command that talks to a cluster: its flags and a blocking client.
//
//   ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, flags.Connect());
//   RETURN_IF_ERROR(kubectl->List("v1", "pods", kubectl->ns(), [&](kube::Value pod) { ... }));
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/flags.h"
#include "kube/client.h"
#include "kube/config.h"
#include "net/event_loop.h"

namespace vpa::cli {

// Each call returns when its request is over. Errors keep the codes of kube::Client, and are safe
// to print. A Value is valid only during the callback, which must not call this object.
class Kubectl {
 public:
  using Reader = absl::FunctionRef<absl::Status(kube::Value)>;

  // The namespace that the user chose; empty for all of them.
  const std::string& ns() const { return ns_; }
  // For each request, or each page of a list.
  absl::Duration timeout() const { return timeout_; }

  // `read` gets a successful reply. Its error, or else the reply's status(), is returned.
  absl::Status Send(kube::Request request, Reader read);
  absl::Status Send(kube::Request request);
  // In JSON.
  absl::Status Get(std::string path, Reader read) { return Send({.path = std::move(path)}, read); }

  // An object that is malformed, or that `read` refuses, is skipped with a warning on standard
  // error. If this fails, the objects so far are only part of the list.
  absl::Status List(kube::ListRequest request, Reader read);
  // In protobuf where the server has it. An empty `ns` means every namespace.
  absl::Status List(std::string_view api_version, std::string_view resource, std::string_view ns,
                    Reader read);

  // How to reach the API server with another client.
  const std::shared_ptr<const kube::Config>& config() const { return config_; }
  // For asynchronous code, which runs while the caller awaits something on its loop.
  kube::Client& client() { return *client_; }

 private:
  friend class KubectlFlags;

  Kubectl(std::string ns, absl::Duration timeout) : ns_(std::move(ns)), timeout_(timeout) {}

  net::EventLoop loop_;
  std::shared_ptr<const kube::Config> config_;
  std::unique_ptr<kube::Client> client_;
  std::string ns_;
  absl::Duration timeout_;
};

// --kubeconfig, --context, --request-timeout, -n and -A. For -o, see AddOutputFlag.
class KubectlFlags {
 public:
  enum class Scope : uint8_t {
    kCluster,     // neither -n nor -A; ns() is empty
    kNamespace,   // -n
    kNamespaces,  // -n and -A
    kEverywhere,  // -n and -A, and all namespaces unless -n is given
  };

  // The flags write into this object. Without -n, the namespace is `default_ns` if there is one,
  // and else the context's.
  void Add(FlagSet& flags, Scope scope, std::string_view default_ns = "");

  // With no kubeconfig at all, uses the pod's service account. Sends nothing yet.
  absl::StatusOr<std::unique_ptr<Kubectl>> Connect() const;

  // What Connect's ns() would be, for commands that need no connection. With no kubeconfig, the
  // context's namespace is "default".
  std::string Namespace() const;
  absl::Duration timeout() const;

 private:
  absl::StatusOr<kube::Config> Load() const;
  std::string NamespaceGiven(std::string_view of_context) const;

  kube::KubeconfigOptions kubeconfig_;
  Scope scope_ = Scope::kCluster;
  std::string ns_;
  bool all_namespaces_ = false;
  absl::Duration timeout_ = absl::Minutes(1);
};

}  // namespace vpa::cli

// Reads an Overview from a cluster's VPAs, checkpoints and pods, and from a running Snug.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "api/client.h"
#include "base/flags.h"
#include "cli/kubectl.h"
#include "explain/explain.h"
#include "overview/overview.h"
#include "recommender/options.h"

namespace vpa::cli {

class OverviewSource {
 public:
  // The flags write into this object, and must outlive its use.
  void AddFlags(FlagSet& flags, KubectlFlags::Scope scope);
  absl::Status Validate() const;

  // One VPA, or with no name all in the chosen namespaces. Only the VPAs, or with --server only the
  // server, must be readable: what else is not becomes one of Overview::gaps.
  absl::StatusOr<overview::Overview> Load(const std::string& name, explain::Detail detail) const;

  const KubectlFlags& kubectl() const { return kubectl_; }

 private:
  absl::StatusOr<std::vector<api::Report>> AskServer(const std::string& ns, const std::string& name,
                                                     explain::Detail detail) const;
  absl::Status ReadCluster(const std::string& name, explain::Detail detail,
                           overview::Overview& overview) const;

  const FlagSet* flags_ = nullptr;
  KubectlFlags kubectl_;
  api::ClientOptions server_;
  std::string token_file_;
  recommender::Options options_;
};

}  // namespace vpa::cli

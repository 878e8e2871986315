// Reads a Fleet from a cluster's VPAs, checkpoints and pods, and from a running Snug.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/flags.h"
#include "bridge/client.h"
#include "cli/fleet/fleet.h"
#include "cli/kubectl.h"
#include "explain/explain.h"
#include "recommender/options.h"

namespace vpa::cli {

class FleetSource {
 public:
  // The flags write into this object.
  void AddFlags(FlagSet& flags, KubectlFlags::Scope scope);
  absl::Status Validate() const;

  // One VPA, or with no name all in the chosen namespaces. Only the VPAs, or with --server only the
  // server, must be readable: what else is not becomes one of Fleet::gaps.
  absl::StatusOr<fleet::Fleet> Load(const std::string& name, explain::Detail detail) const;

  const KubectlFlags& kubectl() const { return kubectl_; }

 private:
  absl::StatusOr<std::vector<bridge::Report>> AskServer(const std::string& ns,
                                                        const std::string& name,
                                                        explain::Detail detail) const;
  absl::Status ReadCluster(const std::string& name, explain::Detail detail,
                           fleet::Fleet& fleet) const;

  KubectlFlags kubectl_;
  bridge::ClientOptions server_;
  std::string token_file_;
  recommender::Options options_;
};

}  // namespace vpa::cli

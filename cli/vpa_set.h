// A cluster's VPAs, read once, with the service's own readers and target resolution.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "cli/kubectl.h"
#include "kube/labels.h"
#include "recommender/cluster/vpa.h"
#include "recommender/cluster/vpa_index.h"
#include "recommender/options.h"

namespace vpa::cli {

// Holds every VPA, whichever recommender serves it.
class VpaSet {
 public:
  using Vpas = std::map<std::pair<std::string, std::string>, std::unique_ptr<recommender::Vpa>>;

  // Both must outlive the set.
  VpaSet(Kubectl& kubectl, const recommender::Options& options)
      : kubectl_(kubectl), options_(options) {}

  // Reads the VPA of that name in the chosen namespace, or with no name all that are there.
  absl::Status Read(const std::string& name = "");
  // Gives each VPA a selector or a target_problem. An error says why some got neither, and so are
  // not `resolved`.
  absl::Status ResolveTargets();

  // By namespace and name.
  const Vpas& all() const { return vpas_; }
  // Null if there is none.
  recommender::Vpa* Find(std::string_view ns, std::string_view name) const;
  // Those that select a pod, sorted by name.
  recommender::VpaList Matching(std::string_view ns, const kube::Labels& labels) const;

 private:
  absl::Status Add(kube::Value object);

  Kubectl& kubectl_;
  const recommender::Options& options_;
  Vpas vpas_;
  std::map<std::string, recommender::VpaIndex, std::less<>> indexes_;  // by namespace
};

}  // namespace vpa::cli

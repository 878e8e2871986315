// Makes changes in a checkout of manifests, kustomizations and Helm charts. See docs/git.md.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "plan/change.h"

namespace vpa::gitops {

// Paths are relative to the directory. Text comes from files, so make it printable.
struct Report {
  struct Unplaced {
    const plan::Change* change;
    std::string reason;
  };

  std::vector<std::string> files;  // edited or created
  int written = 0;                 // changes
  int already_there = 0;
  std::vector<Unplaced> unplaced;
  // Files and folders that could not be read or rendered, and why.
  std::map<std::string, std::string> skipped;
};

// Each change is made whole or not at all. On failure, every file is as it was. It runs `helm` and
// `kubectl` if the checkout needs them, and holds back signals as Workspace does.
absl::StatusOr<Report> EditCheckout(const std::string& directory,
                                    std::span<const plan::Change> changes);

// The containers' new resources, in YAML to paste.
std::string Snippet(const plan::Change& change);

}  // namespace vpa::gitops

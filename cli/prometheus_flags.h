// The flags for reading history from Prometheus, shared by the service and the commands.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "base/flags.h"
#include "usage/prometheus_options.h"

namespace vpa::cli {

// As upstream does, it takes any text at first, so that a flag that is not used cannot fail.
class PrometheusFlags {
 public:
  // The flags write into this object.
  void Add(FlagSet& flags, std::string default_address);
  // For a command that reads no history.
  void AddAddress(FlagSet& flags, std::string help) {
    FlagSet::Flag& flag =
        flags.Add("prometheus-address", &options_.server.address, std::move(help));
    flag.type = "URL";
    flag.secret = true;  // it may have a password
  }

  const std::string& address() const { return options_.server.address; }
  const std::string& container_label() const { return options_.schema.container_label; }

  // The checks that upstream makes even when it does not use Prometheus.
  absl::Status CheckCredentials() const;
  // Errors name the flag and the fix.
  absl::StatusOr<usage::PrometheusOptions> Options() const;
  // The same, as if that were the address given.
  absl::StatusOr<usage::PrometheusOptions> OptionsAt(std::string address) const {
    PrometheusFlags flags = *this;
    flags.options_.server.address = std::move(address);
    return flags.Options();
  }

 private:
  usage::PrometheusOptions options_;
  std::string timeout_ = "5m";
  std::string length_ = "8d";
  std::string resolution_ = "5m";
  std::vector<std::string> headers_;
  std::vector<std::string> filters_;
};

// Where a command's history ends: on a round time, so that runs in quick succession read the same
// points.
absl::Time RoundedEnd(const usage::PrometheusOptions& options, absl::Time now);

}  // namespace vpa::cli

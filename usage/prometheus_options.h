// Where Prometheus is, and how usage is labelled in it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "net/http_client.h"
#include "net/tls.h"

namespace vpa::kube {
struct Config;
}  // namespace vpa::kube

namespace vpa::usage {

struct PrometheusServer {
  std::string address;  // may have a path, and a user and password
  net::TlsOptions tls;
  std::vector<net::Header> headers;
  // The first of these that is set is used.
  std::shared_ptr<const kube::Config> api_server;  // `address` is its proxy; its TLS is used too
  std::string sigv4_region;  // signs with the AWS credentials that the environment names
  std::string token_file;    // reread while we run
  std::string token;
  std::string username;
  std::string password;

  absl::Duration query_timeout = absl::Minutes(5);
  // How long one query is repeated while a server that has answered before is down.
  absl::Duration patience = absl::Minutes(2);
};

// An empty name is found out from the series themselves.
struct PrometheusSchema {
  std::string cpu_metric = "container_cpu_usage_seconds_total";
  std::string memory_metric = "container_memory_working_set_bytes";
  std::string job;  // empty: any
  std::string namespace_label = "namespace";
  std::string pod_label;
  std::string container_label;
  // Labels that every series must have, such as one cluster's name.
  std::vector<std::pair<std::string, std::string>> filters;
  // Labels whose values are known not to tell workloads apart.
  std::vector<std::string> merged_labels;

  // Series that carry pods' labels.
  struct PodLabels {
    std::string query;
    std::string namespace_label;
    std::string pod_label;
    std::optional<std::string> prefix;
  } pod_labels;
};

struct PrometheusOptions {
  PrometheusServer server;
  PrometheusSchema schema;
  absl::Duration length = absl::Hours(8 * 24);
  absl::Duration resolution = absl::Minutes(5);  // whole seconds
};

}  // namespace vpa::usage

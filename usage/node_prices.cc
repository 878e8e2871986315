#include "usage/node_prices.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "usage/prometheus_client.h"
#include "usage/promql.h"

namespace vpa::usage {

absl::StatusOr<absl::flat_hash_map<std::string, double>> FetchNodePrices(
    const PrometheusOptions& options) {
  net::EventLoop loop;
  ASSIGN_OR_RETURN(const auto client, PrometheusClient::Create(loop, options.server, {}));
  const std::string query = absl::StrCat(
      "avg_over_time({",
      promql::And(promql::Is("__name__", "node_total_hourly_cost"), options.schema.filters),
      "}[1h])");
  absl::flat_hash_map<std::string, double> prices;
  const auto take = [&](const Series& series) {
    // A scrape that adds the label of the exporter's own node renames OpenCost's.
    std::string_view node;
    for (const char* label : {"exported_node", "node", "exported_instance", "instance"}) {
      if (node.empty()) node = series.Label(label);
    }
    // Replicas and restarts of the exporter repeat a node, and it says 0 for what it cannot price.
    series.ForEachPoint([&](int64_t /*time_ms*/, double hourly) {
      if (hourly <= 0) return;
      double& price = prices[node];
      price = std::max(price, hourly);
    });
  };
  const auto reply = net::Await<absl::StatusOr<Reply>>(
      loop, [&](auto done) { return client->Run({"query", {{"query", query}}}, take, done); });
  RETURN_IF_ERROR(reply.status());
  return prices;
}

}  // namespace vpa::usage

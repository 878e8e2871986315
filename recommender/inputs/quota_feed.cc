#include "recommender/inputs/quota_feed.h"

#include <vector>

#include "recommender/cluster/quota_shares.h"

namespace vpa::recommender {

void QuotaFeed::Update(const Namespace& ns) const {
  std::vector<Quota> quotas;
  for (const auto& [name, quota] : store_.In(ns.key())) quotas.push_back(quota);
  std::vector<Vpa*> vpas;
  for (const auto& vpa : ns.vpas()) vpas.push_back(vpa.get());
  ShareQuotas(quotas, std::move(vpas), [](Vpa& vpa) {
    const bool applied = vpa.workload().settings().update_mode != engine::UpdateMode::kOff;
    return applied ? vpa.workload().Advise() : engine::Advice();
  });
}

}  // namespace vpa::recommender

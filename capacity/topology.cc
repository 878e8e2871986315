#include "capacity/topology.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace vpa::capacity {
namespace {

int CountIn(const absl::flat_hash_map<int, int>& counts, int domain) {
  const auto found = counts.find(domain);
  return found == counts.end() ? 0 : found->second;
}

void Change(absl::flat_hash_map<int, int>& counts, int domain, int change) {
  const auto entry = counts.try_emplace(domain).first;
  entry->second += change;
  if (entry->second == 0) counts.erase(entry);
}

bool Has(const Ids& ids, int id) { return std::ranges::find(ids, id) != ids.end(); }

}  // namespace

// Gives equal rules one tally.
class Topology::Builder {
 public:
  Builder(const Inventory& inventory, Topology& topology) : inventory_(inventory), own_(topology) {}

  Links AddRules(const Pod& pod) {
    Links links = {&pod};
    // The scheduler counts a pod for any of several affinities only if it matches them all.
    Terms affinities;
    std::string all;
    for (const PodTerm& term : pod.terms) {
      if (term.anti) {
        links.avoids.push_back(TallyOf(term.key, {&term}, term.topology, kNowhere));
      } else if (pod.Moves()) {
        affinities.push_back(&term);
        absl::StrAppend(&all, term.key, "\n&");
      }
    }
    for (const PodTerm* term : affinities)
      links.needs.push_back(TallyOf(all + term->topology, affinities, term->topology, kNowhere));
    if (!pod.Moves()) return links;
    for (const Spread& spread : pod.spreads) {
      const int scope = ScopeOf(pod, spread);
      links.spreads.push_back(TallyOf(absl::StrCat(scope, " ", spread.pods.key), {&spread.pods},
                                      spread.pods.topology, scope));
    }
    return links;
  }

  Ids TalliesCounting(const Pod& pod) const {
    Ids ids = matcher_.Matching(pod);
    if (ids.empty()) return ids;
    const kube::Labels* ns_labels = FindIn(inventory_.namespaces, pod.ns);
    const auto covers = [&](const PodTerm* term) {
      return term->CoversNamespace(pod.ns, ns_labels) && term->selector.Matches(pod.labels);
    };
    const auto passes_over = [&](int id) {
      const Tally& tally = own_.tallies_[id];
      return (tally.scope != kNowhere && pod.terminating()) ||
             !std::ranges::all_of(tally.terms, covers);
    };
    ids.erase(std::ranges::remove_if(ids, passes_over).begin(), ids.end());
    return ids;
  }

 private:
  using Terms = decltype(Tally::terms);

  int KeyOf(std::string_view label) {
    const auto [entry, is_new] = key_ids_.try_emplace(label, own_.keys_.size());
    if (is_new) own_.keys_.push_back({label});
    return entry->second;
  }

  int ScopeOf(const Pod& pod, const Spread& spread) {
    std::string name = absl::StrCat(spread.pods.topology, spread.honors_affinity ? " a" : " ",
                                    spread.honors_taints ? "t" : "", absl::Hex(pod.rules.get()));
    for (const Spread& other : pod.spreads) absl::StrAppend(&name, " ", other.pods.topology);
    const auto [entry, is_new] = scope_ids_.try_emplace(name, own_.scopes_.size());
    if (is_new) {
      const Taint cordon = {"node.kubernetes.io/unschedulable", "", "NoSchedule"};
      own_.scopes_.push_back({&pod, &spread, KeyOf(spread.pods.topology),
                              !spread.honors_taints || pod.rules->Tolerates(cordon)});
    }
    return entry->second;
  }

  int TallyOf(const std::string& name, const Terms& terms, std::string_view label, int scope) {
    const auto [entry, is_new] = tally_ids_.try_emplace(name, own_.tallies_.size());
    const int id = entry->second;
    if (!is_new) return id;
    own_.tallies_.push_back({terms, KeyOf(label), scope});
    const PodTerm& first = *terms.front();
    if (first.namespace_selector) {
      matcher_.Add(id, "", first.selector);
    } else {
      for (const std::string& ns : first.namespaces) matcher_.Add(id, ns, first.selector);
    }
    return id;
  }

  const Inventory& inventory_;
  Topology& own_;
  absl::flat_hash_map<std::string_view, int> key_ids_;
  absl::flat_hash_map<std::string, int> scope_ids_;
  absl::flat_hash_map<std::string, int> tally_ids_;
  PodMatcher matcher_;
};

Topology::Topology(const Inventory& inventory, std::span<const Resident> residents) {
  Builder builder(inventory, *this);
  links_.reserve(residents.size());
  for (const Resident& resident : residents) links_.push_back(builder.AddRules(*resident.pod));
  for (Links& links : links_) links.counted_by = builder.TalliesCounting(*links.pod);
}

void Topology::AddNode(const Node& node) {
  presence_.push_back(Presence::kGone);
  for (auto& [label, ids, domains] : keys_) {
    const std::optional<std::string_view> value = node.labels.Find(label);
    domains.push_back(value ? ids.try_emplace(*value, ids.size()).first->second : kNowhere);
  }
  const auto has_label = [&](const Spread& own) {
    return node.labels.Find(own.pods.topology).has_value();
  };
  for (Scope& scope : scopes_) {
    const NodeRules& rules = *scope.pod->rules;
    scope.admits.push_back(std::ranges::all_of(scope.pod->spreads, has_label) &&
                           (!scope.spread->honors_affinity || rules.Selects(node)) &&
                           (!scope.spread->honors_taints || rules.ToleratesTaintsOf(node)));
    scope.nodes.resize(keys_[scope.key].ids.size());
  }
}

bool Topology::Includes(const Scope& scope, int node) const {
  return scope.admits[node] && (presence_[node] == Presence::kUp ||
                                (presence_[node] == Presence::kCordoned && scope.admits_cordoned));
}

void Topology::SetPresence(int node, Presence presence) {
  const auto count = [&](int change) {
    for (Scope& scope : scopes_) {
      if (!Includes(scope, node)) continue;
      int& nodes = scope.nodes[keys_[scope.key].domains[node]];
      if (nodes == (change > 0 ? 0 : 1)) scope.domains += change;
      nodes += change;
    }
  };
  count(-1);
  presence_[node] = presence;
  count(1);
}

void Topology::Count(int pod, int node, int change) {
  for (const int id : links_[pod].counted_by) {
    Tally& tally = tallies_[id];
    const int domain = DomainOf(tally, node);
    if (domain == kNowhere || (tally.scope != kNowhere && !Includes(scopes_[tally.scope], node)))
      continue;
    Change(tally.matches, domain, change);
    tally.fewest = kNowhere;
  }
  for (const int id : links_[pod].avoids) {
    if (const int domain = DomainOf(tallies_[id], node); domain != kNowhere)
      Change(tallies_[id].avoiders, domain, change);
  }
}

bool Topology::MeetsAntiAffinity(const Links& links, int node, bool relaxed) const {
  const auto repels = [&](int id) {
    return !relaxed && tallies_[id].matches.contains(DomainOf(tallies_[id], node));
  };
  const auto is_repelled = [&](int id) {
    return tallies_[id].avoiders.contains(DomainOf(tallies_[id], node)) &&
           !(relaxed && Has(links.avoids, id));
  };
  return std::ranges::none_of(links.avoids, repels) &&
         std::ranges::none_of(links.counted_by, is_repelled);
}

bool Topology::MeetsAffinity(const Links& links, int node) const {
  bool near = true;
  // The first of a group of pods with an affinity for each other may go anywhere.
  bool first = true;
  for (const int id : links.needs) {
    const Tally& tally = tallies_[id];
    const int domain = DomainOf(tally, node);
    if (domain == kNowhere) return false;
    near = near && tally.matches.contains(domain);
    first = first && tally.matches.empty() && Has(links.counted_by, id);
  }
  return near || first;
}

bool Topology::MeetsSpread(const Links& links, size_t index, int node) {
  const Spread& spread = links.pod->spreads[index];
  Tally& tally = tallies_[links.spreads[index]];
  const int domain = DomainOf(tally, node);
  if (domain == kNowhere) return false;
  const int domains = scopes_[tally.scope].domains;
  int fewest = 0;
  if (domains > 0 && domains >= spread.min_domains && std::ssize(tally.matches) == domains) {
    if (tally.fewest == kNowhere)
      tally.fewest =
          std::ranges::min_element(tally.matches, {}, &Counts::value_type::second)->second;
    fewest = tally.fewest;
  }
  const int own = Has(links.counted_by, links.spreads[index]) ? 1 : 0;
  return CountIn(tally.matches, domain) + own - fewest <= spread.max_skew;
}

std::string_view Topology::Objection(int pod, int node, bool relaxed) {
  const Links& links = links_[pod];
  if (!MeetsAntiAffinity(links, node, relaxed)) return "pod anti-affinity";
  for (size_t i = 0; i < links.spreads.size() && !relaxed; ++i) {
    if (!MeetsSpread(links, i, node)) return "topology spread";
  }
  return MeetsAffinity(links, node) ? "" : "pod affinity";
}

bool Topology::Constrains(int pod) const {
  const Links& links = links_[pod];
  return !links.avoids.empty() || !links.needs.empty() || !links.spreads.empty() ||
         std::ranges::any_of(links.counted_by,
                             [&](int id) { return tallies_[id].terms.front()->anti; });
}

}  // namespace vpa::capacity

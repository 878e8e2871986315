#include "capacity/layout.h"

#include <algorithm>

namespace vpa::capacity {
namespace {

int CountIn(const absl::flat_hash_map<int, int>& counts, int domain) {
  const auto found = counts.find(domain);
  return found == counts.end() ? 0 : found->second;
}

}  // namespace

Layout::Layout(std::span<const Node* const> nodes, std::span<const Pod* const> pods,
               std::span<const Resources> requests)
    : nodes_(nodes),
      pods_(pods),
      requests_(requests),
      node_of_(pods.size(), kNowhere),
      pods_on_(nodes.size()),
      ports_(nodes.size()),
      links_(pods.size()) {
  for (const Node* node : nodes) free_.push_back(node->allocatable);
  absl::flat_hash_map<std::string_view, int> term_ids;
  absl::flat_hash_map<const NodeRules*, int> rules_ids;
  PodMatcher matcher;
  for (size_t i = 0; i < pods.size(); ++i) {
    links_[i].rules = rules_ids.try_emplace(pods[i]->rules.get(), rules_ids.size()).first->second;
    for (const PodTerm& term : pods[i]->terms) {
      const auto [entry, is_new] = term_ids.try_emplace(term.key, terms_.size());
      const int id = entry->second;
      if (is_new) {
        terms_.push_back({&Domains(term.topology)});
        if (term.namespaces.empty()) matcher.Add(id, "", term.selector);
        for (const std::string& ns : term.namespaces) matcher.Add(id, ns, term.selector);
      }
      terms_[id].is_affinity |= !term.anti;
      (term.anti ? links_[i].avoids : links_[i].needs).push_back(id);
    }
  }
  verdicts_.resize(rules_ids.size());
  for (size_t i = 0; i < pods.size(); ++i) links_[i].selected_by = matcher.Matching(*pods[i]);
}

const std::vector<int>& Layout::Domains(const std::string& topology) {
  std::vector<int>& domains = domains_[topology];
  if (!domains.empty()) return domains;
  absl::flat_hash_map<std::string_view, int> ids;
  for (const Node* node : nodes_) {
    const std::optional<std::string_view> value = node->labels.Find(topology);
    domains.push_back(value ? ids.try_emplace(*value, ids.size()).first->second : kNowhere);
  }
  return domains;
}

void Layout::Count(int pod, int node, int change) {
  if (node == kNowhere) return;
  free_[node].Add(requests_[pod], -change);
  const auto update = [change](auto& list, auto item) {
    if (change > 0) return list.push_back(item);
    list.erase(std::ranges::find(list, item));
  };
  update(pods_on_[node], pod);
  for (const HostPort& port : pods_[pod]->ports) update(ports_[node], &port);
  for (const int id : links_[pod].selected_by) {
    if (const int domain = (*terms_[id].domains)[node]; domain != kNowhere) {
      terms_[id].matches[domain] += change;
      terms_[id].matches_anywhere += change;
    }
  }
  for (const int id : links_[pod].avoids) {
    if (const int domain = (*terms_[id].domains)[node]; domain != kNowhere) {
      terms_[id].anti_affinities[domain] += change;
    }
  }
}

void Layout::Move(int pod, int node) {
  Count(pod, std::exchange(node_of_[pod], node), -1);
  Count(pod, node, 1);
}

int Layout::FindRoom(int pod, std::span<const int> nodes) {
  const Resources& wanted = requests_[pod];
  for (const int node : nodes) {
    // Most nodes are ruled out here, at a fraction of the cost of the whole check.
    const Resources& free = free_[node];
    if (free.pods < 1 || (wanted.cpu > 0 && wanted.cpu > free.cpu) ||
        (wanted.memory > 0 && wanted.memory > free.memory)) {
      continue;
    }
    if (Objection(pod, node).empty()) return node;
  }
  return kNowhere;
}

std::string_view Layout::RulesObjection(int pod, int node) {
  std::vector<uint8_t>& verdicts = verdicts_[links_[pod].rules];
  if (verdicts.empty()) verdicts.resize(nodes_.size());
  if (verdicts[node] == 0) {
    const std::string_view objection = pods_[pod]->rules->Objection(*nodes_[node]);
    const auto index = std::ranges::find(objections_, objection) - objections_.begin();
    if (index == std::ssize(objections_)) objections_.push_back(objection);
    verdicts[node] = static_cast<uint8_t>(index + 1);
  }
  return objections_[verdicts[node] - 1];
}

bool Layout::MeetsAffinity(int pod, int node) const {
  const Links& links = links_[pod];
  return std::ranges::all_of(links.needs, [&](int id) {
    const Term& term = terms_[id];
    const int domain = (*term.domains)[node];
    // The first of a group of pods with an affinity for each other may go anywhere.
    const bool first = term.matches_anywhere == 0 && std::ranges::count(links.selected_by, id) > 0;
    return domain != kNowhere && (first || CountIn(term.matches, domain) > 0);
  });
}

std::string_view Layout::Objection(int pod, int node) {
  if (const std::string_view rule = RulesObjection(pod, node); !rule.empty()) return rule;
  if (const std::string_view lack = requests_[pod].ShortIn(free_[node]); !lack.empty()) return lack;
  for (const HostPort& port : pods_[pod]->ports) {
    for (const HostPort* taken : ports_[node]) {
      if (port.Clashes(*taken)) return "host port";
    }
  }
  for (const int id : links_[pod].avoids) {
    if (CountIn(terms_[id].matches, (*terms_[id].domains)[node]) > 0) return "pod anti-affinity";
  }
  for (const int id : links_[pod].selected_by) {
    if (CountIn(terms_[id].anti_affinities, (*terms_[id].domains)[node]) > 0)
      return "pod anti-affinity";
  }
  return MeetsAffinity(pod, node) ? "" : "pod affinity";
}

bool Layout::IsAffinityTarget(int pod) const {
  return std::ranges::any_of(links_[pod].selected_by,
                             [&](int id) { return terms_[id].is_affinity; });
}

bool Layout::AffinityHolds(int pod) {
  const int node = node_of_[pod];
  Count(pod, node, -1);
  const bool holds = MeetsAffinity(pod, node);
  Count(pod, node, 1);
  return holds;
}

}  // namespace vpa::capacity

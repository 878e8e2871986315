#include "capacity/analysis.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "capacity/notes.h"
#include "capacity/simulation.h"
#include "capacity/utilization.h"

namespace vpa::capacity {
namespace {

constexpr size_t kMostSuggestions = 5;
constexpr size_t kBudgetsShown = 3;

// What the cluster costs once the nodes that the simulation has added and removed have come and
// gone.
Cost CostAfter(const Simulation& simulation, std::map<std::string, Costs>* pools,
               Scenario scenario) {
  Cost total;
  for (int node = 0; node < simulation.layout.node_count(); ++node) {
    if (simulation.layout.PresenceOf(node) == Presence::kGone) continue;
    const NodeResult& result = simulation.ModelOf(node);
    total.Add(result.cost());
    if (pools != nullptr) (*pools)[result.pool].after[scenario].Add(result.cost());
  }
  return total;
}

class Analyzer {
 public:
  Analyzer(const Inventory& inventory, const AnalysisOptions& options, absl::Time now)
      : inventory_(inventory),
        now_(now),
        sizes_(options.sizes ? *options.sizes : Sizes::OfVpas(inventory)),
        analysis_{.options = options} {}

  Analysis Run() && {
    AddNodes();
    present_ = FindResidents(inventory_, now_, analysis_);
    analysis_.pods = std::ranges::count(present_, false, &Resident::added);
    for (const Scenario scenario : kScenarios) Simulate(scenario);
    if (analysis_.options.advises) SuggestSizes();
    std::vector<Suggestion>& suggestions = analysis_.bill.suggestions;
    std::ranges::stable_sort(suggestions, std::greater(),
                             [](const Suggestion& own) { return own.frees.monthly; });
    suggestions.resize(std::min(suggestions.size(), kMostSuggestions));
    NoteAssumptions(inventory_, analysis_);
    return std::move(analysis_);
  }

 private:
  void AddNodes() {
    const AnalysisOptions& options = analysis_.options;
    const Pools pools = Pools::Of(inventory_);
    for (const auto& [name, pool] : pools.by_name) {
      Pool& own = analysis_.pools[name].pool = pool;
      const auto given = options.pool_minima.find(name);
      if (given == options.pool_minima.end()) continue;
      own.scaling = Pool::Scaling::kAutoscaled;
      own.bounds.min = given->second;
    }
    for (const auto& [name, node] : inventory_.nodes) {
      const auto pool = pools.of_node.find(&node);
      analysis_.nodes.push_back({&node, pool == pools.of_node.end() ? "" : pool->second,
                                 node.State(now_), options.prices.Of(node)});
    }
    std::ranges::sort(analysis_.nodes, {},
                      [](const NodeResult& result) -> const auto& { return result.node->name; });
    Bill& bill = analysis_.bill = {.currency = options.prices.currency,
                                   .core_hour = options.prices.core_hour,
                                   .gib_hour = options.prices.gib_hour,
                                   .sizes = sizes_.name};
    for (const NodeResult& result : analysis_.nodes) {
      ForTotalsOf(result, [](Totals& totals) { ++totals.nodes; });
      ++bill.priced_by[static_cast<size_t>(result.price.source)];
      bill.total.now.Add(result.cost());
      bill.pools[result.pool].now.Add(result.cost());
    }
  }

  void ForTotalsOf(const NodeResult& result, absl::FunctionRef<void(Totals&)> visit) {
    visit(analysis_.totals);
    if (!result.pool.empty()) visit(analysis_.pools[result.pool].totals);
  }

  void Simulate(Scenario scenario) {
    Population population = Resize(inventory_, present_, sizes_, scenario);
    if (scenario == kRightSized) {
      analysis_.recommended_pods = population.resized_pods;
      AdviseOnMemory(population.residents, analysis_);
    }
    NoteReplicas(population, scenario);
    Simulation simulation(inventory_, analysis_, present_, std::move(population.residents),
                          scenario, now_);
    const size_t mark = simulation.layout.Mark();
    const Removals removals = ScaleDown(simulation);
    Bill& bill = analysis_.bill;
    bill.total.after[scenario] = CostAfter(simulation, &bill.pools, scenario);
    RecordVerdicts(simulation, removals, scenario);
    RecordSteps(simulation, removals, scenario);
    NoteObstacles(simulation, scenario);
    bill.unplaced_pods[scenario] = simulation.pending;
    if (scenario == kToday || !analysis_.options.advises) return;
    FindCheaperMix(simulation, bill);
    simulation.layout.RollBack(mark);
    bill.suggestions = SuggestRemedies(simulation, removals);
  }

  void RecordVerdicts(const Simulation& simulation, const Removals& removals, Scenario scenario) {
    for (size_t node = 0; node < analysis_.nodes.size(); ++node) {
      Verdict& verdict = analysis_.nodes[node].verdicts[scenario] = simulation.verdicts[node];
      verdict.reason = removals.stays[node].reason;
      verdict.detail = removals.stays[node].detail;
      ForTotalsOf(analysis_.nodes[node], [&](Totals& totals) {
        totals.utilization[scenario].requested.Add(verdict.utilization.requested);
        totals.utilization[scenario].available.Add(verdict.utilization.available);
        totals.removable[scenario] += verdict.removable() ? 1 : 0;
      });
    }
  }

  void RecordSteps(const Simulation& simulation, const Removals& removals, Scenario scenario) {
    const Layout& layout = simulation.layout;
    Steps& steps = analysis_.steps[scenario];
    const auto record = [&](const Placement& placement) {
      const Resident& resident = layout.resident(placement.pod);
      (resident.added ? steps.added_pods : analysis_.nodes[resident.home].verdicts[scenario].moves)
          .push_back({resident.pod, layout.node(placement.node).name});
    };
    for (size_t i = 0; i < simulation.added_nodes.size(); ++i) {
      if (layout.PresenceOf(static_cast<int>(analysis_.nodes.size() + i)) != Presence::kGone)
        steps.added_nodes.push_back(simulation.added_nodes[i]);
    }
    std::ranges::for_each(simulation.placed, record);
    for (const int node : removals.drains) {
      steps.drains.push_back(analysis_.nodes[node].node);
      std::ranges::for_each(removals.moves[node], record);
    }
  }

  void NoteReplicas(const Population& population, Scenario scenario) {
    const auto note = [&](int64_t workloads, std::string_view when) {
      if (workloads == 0) return;
      analysis_.notes.push_back(absl::StrCat(
          scenario == kToday ? "Today's figures count the replicas that HPAs give "
                             : "Right-sized figures count the replicas that HPAs will then give ",
          Count(workloads, "workload"), ", at the ", when, "."));
    };
    note(population.at_peak, "daily peak");
    note(population.at_present_load, "present load");
  }

  void NoteObstacles(const Simulation& simulation, Scenario scenario) {
    std::vector<std::string>& notes = analysis_.notes;
    const std::string_view when = scenario == kToday ? "With today's requests" : "Once right-sized";
    if (const auto added = std::ssize(analysis_.steps[scenario].added_nodes); added > 0) {
      notes.push_back(absl::StrCat(when, ", pods need ", Count(added, "more node"),
                                   ", which the bill counts."));
    }
    if (simulation.pending > 0) {
      notes.push_back(
          absl::StrCat(when, ", at least ", Count(simulation.pending, "pod"),
                       " would fit no node, nor a new one of a type that a pool has now."));
    }
    const std::span<const std::string_view> waiting = simulation.blockers.waiting_budgets;
    if (scenario == kRightSized || waiting.empty()) return;
    notes.push_back(
        absl::StrCat("Drains would have to wait for the pods of ",
                     Count(std::ssize(waiting), "disruption budget"), " to be healthy: ",
                     absl::StrJoin(waiting.first(std::min(waiting.size(), kBudgetsShown)), ", "),
                     waiting.size() > kBudgetsShown ? " and others." : "."));
  }

  void SuggestSizes() {
    for (const Sizes& sizes : analysis_.options.other_sizes) {
      Simulation simulation(inventory_, analysis_, present_,
                            Resize(inventory_, present_, sizes, kRightSized).residents, kRightSized,
                            now_);
      ScaleDown(simulation);
      Cost frees = analysis_.bill.total.after[kRightSized];
      frees.Add(CostAfter(simulation, nullptr, kRightSized), -1);
      if (frees.monthly >= 0.01) analysis_.bill.suggestions.push_back({sizes.name, frees});
    }
  }

  const Inventory& inventory_;
  const absl::Time now_;
  const Sizes sizes_;
  Analysis analysis_;
  std::vector<Resident> present_;
};

}  // namespace

AnalysisOptions AnalysisOptions::For(const Inventory& inventory) {
  AnalysisOptions options;
  const auto found = inventory.autoscalers.find(kAutoscalerName);
  if (found == inventory.autoscalers.end()) return options;
  const AutoscalerSettings& settings = found->second;
  options.autoscaler_threshold = settings.utilization_threshold.value_or(options.threshold);
  options.threshold = options.autoscaler_threshold;
  options.priority_cutoff = settings.pod_priority_threshold.value_or(options.priority_cutoff);
  options.ignore_daemonsets = settings.ignore_daemonsets.value_or(options.ignore_daemonsets);
  options.skip_local_storage = settings.skip_local_storage.value_or(options.skip_local_storage);
  return options;
}

Analysis Analyze(const Inventory& inventory, const AnalysisOptions& options, absl::Time now) {
  return Analyzer(inventory, options, now).Run();
}

}  // namespace vpa::capacity

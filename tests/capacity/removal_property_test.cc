// Applies the proposed moves to a model of the test's own, and checks every rule afresh.
#include <array>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "capacity/analysis.h"
#include "gtest/gtest.h"
#include "tests/capacity/scene.h"

namespace vpa::capacity {
namespace {

constexpr int kNodes = 9;
constexpr int kApps = 8;
constexpr int kZones = 3;
constexpr int kNone = -1;

struct App {
  std::string name;
  std::array<int, 2> cores;  // by scenario
  std::array<int, 2> gibibytes;
  bool tolerates, has_port;
  int zone, avoids, needs, budget;  // it avoids an app by node, or needs one by zone
};

struct Replica {
  int app, node;
};

struct World {
  explicit World(unsigned seed) {
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    const auto seldom = [&](int limit) { return below(4) == 0 ? below(limit) : kNone; };
    for (int node = 0; node < kNodes; ++node) {
      tainted[node] = below(5) == 0;
      slots[node] = 2 + below(6);
      yaml += NodeYaml(absl::StrCat("n", node), absl::StrCat("zone: z", node % kZones),
                       tainted[node] ? "taints: [{key: t, effect: NoSchedule}]" : "", slots[node]);
    }
    for (int i = 0; i < kApps; ++i) {
      App app = {std::string(1, static_cast<char>('a' + i)),
                 {1 + below(3), 1 + below(3)},
                 {1 + below(3), 1 + below(3)},
                 below(2) == 0,
                 below(5) == 0,
                 seldom(kZones),
                 seldom(kApps),
                 kNone,
                 seldom(3)};
      if (app.avoids == kNone) app.needs = seldom(kApps);
      if (app.budget != kNone) yaml += BudgetYaml(app.name, app.budget);
      yaml += VpaYaml(app.name,
                      absl::StrCat("cpu: ", app.cores[1], ", memory: ", app.gibibytes[1], "Gi"));
      apps.push_back(app);
    }
    for (int i = 0; i < 16; ++i) Add(i, {below(kApps), below(kNodes)});
  }

  void Add(int serial, Replica replica) {
    const App& app = apps[replica.app];
    PodSpec spec = {app.cores[0], app.gibibytes[0]};
    if (app.has_port) spec.container = "ports: [{hostPort: 80}]";
    if (app.tolerates) spec.spec += "tolerations: [{operator: Exists}],";
    if (app.zone != kNone) absl::StrAppend(&spec.spec, "nodeSelector: {zone: z", app.zone, "},");
    if (app.avoids != kNone)
      spec.spec += Affinity("podAntiAffinity", apps[app.avoids].name, "host");
    if (app.needs != kNone) spec.spec += Affinity("podAffinity", apps[app.needs].name, "zone");
    const std::string name = absl::StrCat(app.name, serial);
    yaml += PodYaml(name, absl::StrCat("n", replica.node), spec);
    pods[name] = replica;
  }

  void ExpectAllowed(const std::string& name, Scenario scenario) const {
    const auto [own, node] = pods.at(name);
    const App& app = apps[own];
    int cores = app.cores[scenario], gibibytes = app.gibibytes[scenario], count = 1;
    bool attracted = false, alone = app.needs == own;
    for (const auto& [other_name, other] : pods) {
      if (other_name == name) continue;
      attracted |= other.app == app.needs && other.node % kZones == node % kZones;
      alone &= other.app != own;
      if (other.node != node) continue;
      const App& neighbour = apps[other.app];
      cores += neighbour.cores[scenario];
      gibibytes += neighbour.gibibytes[scenario];
      ++count;
      EXPECT_FALSE(app.has_port && neighbour.has_port);
      EXPECT_FALSE(app.avoids == other.app || neighbour.avoids == own);
    }
    EXPECT_TRUE(cores <= 10 && gibibytes <= 10 && count <= slots[node]);
    EXPECT_TRUE(app.tolerates || !tainted[node]);
    EXPECT_TRUE(app.zone == kNone || app.zone == node % kZones);
    EXPECT_TRUE(app.needs == kNone || attracted || alone);
  }

  std::array<bool, kNodes> tainted = {};
  std::array<int, kNodes> slots = {};
  std::vector<App> apps;
  std::map<std::string, Replica> pods;
  std::string yaml;
};

TEST(RemovalPropertyTest, NoRemovalOverfillsANodeOrBreaksARule) {
  size_t moves = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const World start(seed);
    Inventory inventory;
    ASSERT_EQ(Load(start.yaml, inventory), absl::OkStatus());
    const Analysis analysis = Analyze(inventory, {.threshold = 0.7, .advises = false}, kNow);
    for (const Scenario scenario : kScenarios) {
      // The model has no nodes but its own.
      if (!analysis.steps[scenario].added_nodes.empty()) continue;
      World world = start;
      const auto make = [&](const NodeResult& result) {
        for (const auto& [pod, to] : result.verdicts[scenario].moves) {
          world.pods.at(pod->name).node = to[1] - '0';
          world.ExpectAllowed(pod->name, scenario);
          EXPECT_FALSE(result.verdicts[scenario].removable() &&
                       world.apps[world.pods.at(pod->name).app].budget == 0);
          ++moves;
        }
      };
      // Overfilled nodes are relieved in order of name, and then the others are drained.
      for (const NodeResult& result : analysis.nodes) {
        if (!result.verdicts[scenario].removable()) make(result);
      }
      for (const Node* node : analysis.steps[scenario].drains)
        make(analysis.nodes[node->name[1] - '0']);
      for (const auto& [name, replica] : world.pods)
        EXPECT_FALSE(analysis.nodes[replica.node].verdicts[scenario].removable()) << name;
    }
  }
  EXPECT_GT(moves, 500);  // the check is not vacuous
}

}  // namespace
}  // namespace vpa::capacity

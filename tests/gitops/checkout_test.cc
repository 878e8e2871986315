// Plain manifests. What needs helm or kubectl is in tests/e2e/test_plan_write.py.
#include "gitops/checkout.h"

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/read_file.h"
#include "gitops/replace_files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::gitops {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

constexpr std::string_view kOld = "{requests: {cpu: 2.0}}", kNew = "{requests: {cpu: 500m}}";

std::string Deployment(std::string_view metadata, std::string_view resources = kOld) {
  return absl::StrCat(
      "apiVersion: apps/v1\nkind: Deployment\nmetadata: {", metadata,
      "}\nspec:\n  template:\n    spec:\n      containers:\n      - name: app\n        resources: ",
      resources, "\n");
}

plan::Change Cut(const std::string& ns, const std::string& name = "web") {
  plan::ContainerChange app = {.name = "app"};
  app.before[plan::kRequests][model::kCpu] = 2000;
  app.after[plan::kRequests][model::kCpu] = 500;
  return {ns, "apps/v1", "Deployment", name, {app}};
}

class CheckoutTest : public testing::Test {
 protected:
  CheckoutTest() {
    fs::remove_all(top_);
    fs::create_directories(top_ / ".git");
  }

  void Put(const std::string& name, const std::string& text) {
    fs::create_directories((top_ / name).parent_path());
    std::ofstream(top_ / name) << text;
  }
  std::string Get(const std::string& name) { return *ReadFile(top_ / name, 1 << 24); }
  Report Run(std::vector<plan::Change> changes, const std::string& folder = "") {
    changes_ = std::move(changes);
    return *EditCheckout(top_ / folder, changes_);
  }
  std::string Refusal(std::vector<plan::Change> changes, const std::string& folder = "") {
    const Report report = Run(std::move(changes), folder);
    return report.files.empty() ? report.unplaced.at(0).reason : "written";
  }

  const fs::path top_ = fs::path(testing::TempDir()) / "checkout";
  std::vector<plan::Change> changes_;
};

TEST_F(CheckoutTest, EditsOnceAndKeepsTheMode) {
  const std::string other = Deployment("name: web, namespace: b") + "---\n";
  Put("a.yaml", other + Deployment("name: web, namespace: a"));
  fs::permissions(top_ / "a.yaml", fs::perms(0750));
  EXPECT_THAT(Run({Cut("a")}).files, ElementsAre("a.yaml"));
  EXPECT_EQ(Get("a.yaml"), other + Deployment("name: web, namespace: a", kNew));
  EXPECT_EQ(fs::status(top_ / "a.yaml").permissions(), fs::perms(0750));
  const Report again = Run({Cut("a")});
  EXPECT_TRUE(again.files.empty());
  EXPECT_EQ(again.already_there, 1);
}

TEST_F(CheckoutTest, ReversingRemovesWhatWasAdded) {
  const std::string text = Deployment("name: web", "{}");
  Put("a.yaml", text);
  plan::Change change = Cut("a");
  change.containers[0].before = plan::kNoResources;
  Run({change});
  EXPECT_THAT(Get("a.yaml"),
              testing::EndsWith("resources:\n          requests:\n            cpu: 500m\n"));
  Run({change.Reversed()});
  EXPECT_EQ(Get("a.yaml"), text);
}

TEST_F(CheckoutTest, EditsACronJobInAJsonList) {
  const std::string text =
      R"({"kind":"List","items":[{"apiVersion":"batch/v1","kind":"CronJob","metadata":{"name":"web"},
      "spec":{"jobTemplate":{"spec":{"template":{"spec":{"initContainers":[{"name":"app","resources":{"requests":{"cpu":2}}}]}}}}}}]})";
  Put("a.json", text);
  plan::Change change = {"a", "batch/v1", "CronJob", "web", Cut("a").containers};
  change.containers[0].init = true;
  Run({change});
  EXPECT_EQ(Get("a.json"), absl::StrReplaceAll(text, {{":2}", ":\"500m\"}"}}));
}

TEST_F(CheckoutTest, LeavesAValueThatDiffersFromTheCluster) {
  Put("a.yaml", Deployment("name: web", "{requests: {cpu: 3}}"));
  EXPECT_EQ(Refusal({Cut("a")}),
            "a.yaml: app has requests.cpu \"3\" there, not 2 as in the cluster");
  EXPECT_EQ(Snippet(Cut("a")),
            "containers:\n- name: app\n  resources:\n    requests:\n      cpu: 500m\n");
}

TEST_F(CheckoutTest, TakesAManifestWithoutNamespaceOnlyIfThatIsClear) {
  Put("one/web.yaml", Deployment("name: web"));
  EXPECT_THAT(Refusal({Cut("a"), Cut("b")}), HasSubstr("another workload"));
  Put("two/web.yaml", Deployment("name: web"));
  EXPECT_THAT(Refusal({Cut("a")}), HasSubstr("both one/web.yaml and two/web.yaml"));
  EXPECT_THAT(Run({Cut("two")}).files, ElementsAre("two/web.yaml"));
  Put("app.yaml",
      "{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {source: {path: one}, "
      "destination: {namespace: a}}}");
  EXPECT_THAT(Run({Cut("a")}).files, ElementsAre("one/web.yaml"));
}

TEST_F(CheckoutTest, RefusesASharedAnchorAndGoesOn) {
  const std::string shared =
      Deployment("name: web", "&r {requests: {cpu: 2}}\n      - {name: side, resources: *r}") +
      "---\n";
  Put("a.yaml", shared + Deployment("name: api"));
  Put("broken.yaml", "containers: [");
  const Report report = Run({Cut("a"), Cut("a", "api")});
  EXPECT_EQ(Get("a.yaml"), shared + Deployment("name: api", kNew));
  EXPECT_THAT(report.unplaced.at(0).reason,
              HasSubstr("also change spec.template.spec.containers.1.resources.requests.cpu"));
  EXPECT_THAT(report.skipped, ElementsAre(Key("broken.yaml")));
}

TEST_F(CheckoutTest, WritesNothingOutsideTheDirectory) {
  Put("out/web.yaml", Deployment("name: web"));
  Put("in/README", "");
  fs::create_symlink("../out/web.yaml", top_ / "in/web.yaml");
  fs::create_symlink("../out", top_ / "in/folder");
  fs::create_symlink(".", top_ / "in/loop");
  EXPECT_THAT(Refusal({Cut("a")}, "in"), HasSubstr("nothing in the directory"));
  EXPECT_THAT(EditCheckout(top_ / "none", {}).status().message(), HasSubstr("not a directory"));
}

TEST_F(CheckoutTest, NeverRendersARemoteBaseOrChart) {
  Put("k/kustomization.yaml", "resources: ['https://user:secret@git.invalid/base']\n");
  Put("flux.yaml",
      "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: "
      "a}, spec: {chart: {spec: {chart: web, sourceRef: {kind: HelmRepository}}}}}");
  const Report report = Run({Cut("a")});
  EXPECT_THAT(report.unplaced.at(0).reason, HasSubstr("release web in flux.yaml"));
  EXPECT_EQ(report.skipped.at("k"),
            "\"git.invalid/base\" is not in the checkout, and nothing is fetched");
}

TEST_F(CheckoutTest, EditsThousandsInOneFile) {
  std::string text, want;
  std::vector<plan::Change> changes;
  for (int i = 0; i < 5000; ++i) {
    absl::StrAppend(&text, "---\n", Deployment(absl::StrCat("name: web, namespace: n", i)));
    absl::StrAppend(&want, "---\n", Deployment(absl::StrCat("name: web, namespace: n", i), kNew));
    changes.push_back(Cut(absl::StrCat("n", i)));
  }
  Put("all.yaml", text);
  EXPECT_EQ(Run(changes).written, 5000);
  EXPECT_TRUE(Get("all.yaml") == want);
}

TEST_F(CheckoutTest, ReplacesAllFilesOrNone) {
  Put("a", "old");
  Put("b", "edited meanwhile");
  for (const char* second : {"b", "missing/c"}) {
    const Replacement files[] = {{top_ / "a", "old", "new"}, {top_ / second, "old", "new"}};
    EXPECT_FALSE(ReplaceFiles(files).ok());
    EXPECT_EQ(Get("a"), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(top_), {}), 3);
  }
}

}  // namespace
}  // namespace vpa::gitops

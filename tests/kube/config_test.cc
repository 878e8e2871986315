#include "kube/config.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/net/harness.h"

namespace vpa::kube {
namespace {

using enum absl::StatusCode;
using net::Is;
using net::ScopedVariable;
using net::WriteTestFile;
using testing::ElementsAre;

std::string Yaml(std::string_view user, std::string_view cluster = "server: https://a.test") {
  return absl::StrFormat(R"(current-context: main
contexts:
- name: main
  context: {cluster: c, user: u, namespace: shop}
clusters:
- name: c
  cluster: {%s}
users:
- name: u
  user: {%s}
)",
                         cluster, user);
}

absl::StatusOr<Config> Parse(std::string text, std::string_view context = "") {
  const KubeconfigFile files[] = {{"/etc/kube/config", std::move(text)}};
  return ParseKubeconfig(files, context);
}

TEST(KubeconfigTest, ReadsEveryFieldAndResolvesPathsAgainstTheFile) {
  const Config config =
      Parse(Yaml("tokenFile: token, client-certificate: /c.pem, client-key-data: a2V5",
                 "server: 'a.test:6443', certificate-authority: ca.pem, tls-server-name: b.test, "
                 "proxy-url: 'socks5://p.test'"))
          .value();
  EXPECT_EQ(config.server, "https://a.test:6443");
  EXPECT_EQ(config.default_namespace, "shop");
  EXPECT_EQ(config.proxy_url, "socks5://p.test");
  EXPECT_EQ(config.token_file, "/etc/kube/token");
  EXPECT_EQ(config.tls, (net::TlsOptions{.ca = {.file = "/etc/kube/ca.pem"},
                                         .client_certificate = {.file = "/c.pem"},
                                         .client_key = {.data = "key"},
                                         .server_name = "b.test"}));
}

TEST(KubeconfigTest, ReadsFilesAsPeopleSaveThem) {
  const std::string yaml = Yaml("token: t");
  std::string utf16 = "\xFF\xFE";
  for (const char c : yaml) utf16 += {c, '\0'};
  for (const std::string& text : {
           "\xEF\xBB\xBF" + absl::StrReplaceAll(yaml, {{"\n", "\r\n"}}),
           "# mine\n---\n" + yaml + "\n\npreferences: {}\n",
           utf16,
           absl::StrReplaceAll(yaml, {{"\n", "\r"}}),
           "base: &base {token: t}\n" + Yaml("<<: *base, as: '', as-groups: [], exec: null"),
           std::string("\xEF\xBB\xBF{\r\n\t\"current-context\": \"x\",\r\n\t") + R"("contexts":[
              {"name":"x","context":{"cluster":"c","user":"u"}}],"users":[{"name":"u","user":
              {"token":"t"}}],"clusters":[{"name":"c","cluster":{"server":"https:\/\/a.test"}}]})",
       }) {
    const absl::StatusOr<Config> config = Parse(text);
    ASSERT_EQ(config.status(), absl::OkStatus()) << text;
    EXPECT_EQ(config->server + config->token, "https://a.testt");
  }
}

TEST(KubeconfigTest, ReadsAnExecPluginUnlessThereIsAToken) {
  const std::string exec =
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/login, args: [a, 1], "
      "env: [{name: A, value: b}], provideClusterInfo: true}";
  const Config config =
      Parse(Yaml(exec,
                 "server: 'https://a.test', extensions: [{name: "
                 "client.authentication.k8s.io/exec, extension: {a: [1, '2', true]}}]"))
          .value();
  EXPECT_EQ(config.exec->program.command, "/etc/kube/bin/login");
  EXPECT_THAT(config.exec->program.args, ElementsAre("a", "1"));
  EXPECT_THAT(config.exec->program.env, ElementsAre("A=b"));
  EXPECT_EQ(config.exec->cluster_config, R"({"a":[1,"2",true]})");
  EXPECT_FALSE(Parse(Yaml("token: t, " + exec)).value().exec);
}

TEST(KubeconfigTest, ErrorsNameTheEntryAndKeepSecrets) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i)
    absl::StrAppendFormat(&bomb, "a%1$d: &a%1$d [*a%2$d, *a%2$d]\n", i, i - 1);
  const std::pair<std::string, std::string> kCases[] = {
      {"", "no current-context"},
      {"secret", "not a map"},
      {"a: \"secret\\q\"", "line 1"},
      {"a: *secret", "line 1"},
      {"users: secret", "users must be a list"},
      {Yaml("token: [secret]"), R"(user "u": token must be text)"},
      {Yaml("auth-provider: {name: oidc}"), "auth-provider is not supported"},
      {Yaml("username: a, password: secret"), "username is not supported"},
      {Yaml("token: secret, as: admin"), "as is not supported"},
      {Yaml("client-key-data: secret!"), "not base64"},
      {Yaml("client-key: k"), "go together"},
      {Yaml("client-key: k, client-key-data: a2V5"), "both set"},
      {Yaml("exec: {command: c, apiVersion: v1}"), "apiVersion must be"},
      {Yaml("exec: {command: c, apiVersion: client.authentication.k8s.io/v1, interactiveMode: "
            "Always}"),
       "needs a terminal"},
      {Yaml("", ""), R"(cluster "c": it has no server)"},
      {Yaml("", "server: 'https://me:secret@a.test'"), "a password"},
      {Yaml("", "server: a, insecure-skip-tls-verify: maybe"), "true or false"},
      {Yaml("", "server: a, insecure-skip-tls-verify: true, certificate-authority: a"), "both set"},
      {Yaml("") + "- name: u\n", "defined twice"},
      {std::string(kMaxKubeconfigBytes, '['), "100000 lines or values"},
      {bomb, "counting aliases"},
      {"a: &a [*a]", "nests deeper"},
      {std::string(10'000, '['), "nests deeper"},
  };
  for (const auto& [text, message] : kCases) {
    const absl::Status status = Parse(text).status();
    EXPECT_THAT(status, Is(kInvalidArgument, message));
    EXPECT_THAT(status.message(), testing::StartsWith("kubeconfig /etc/kube/config"));
    EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr("secret")));
  }
  EXPECT_THAT(Parse(Yaml(""), "other").status(),
              Is(kInvalidArgument, R"(no context "other"; choose one of: main)"));
}

TEST(KubeconfigTest, TheFirstFileToDefineANameWinsItWhole) {
  const std::string first = WriteTestFile("first", "users: [{name: u, user: {token: first}}]");
  const std::string second = WriteTestFile("second", Yaml("token: second, tokenFile: f"));
  const ScopedVariable paths("KUBECONFIG", absl::StrCat("/no/file::", first, ":", second));
  const Config merged = LoadKubeconfig({}).value();
  EXPECT_EQ(merged.token + merged.token_file, "first");
  EXPECT_EQ(LoadKubeconfig({.path = second}).value().token, "second");
  EXPECT_THAT(LoadKubeconfig({.path = "/no/file"}).status(), Is(kNotFound, "/no/file"));
}

TEST(InClusterConfigTest, UsesTheServiceAccount) {
  WriteTestFile("namespace", "shop\n");
  const std::string ca = WriteTestFile("ca.crt", "");
  const std::string token = WriteTestFile("token", "t");
  const std::string directory = std::filesystem::path(token).parent_path();
  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "fd00::1");
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", "443");
  const Config config = InClusterConfig(directory).value();
  EXPECT_EQ(config.server, "https://[fd00::1]:443");
  EXPECT_EQ(config.default_namespace, "shop");
  EXPECT_EQ(config.token_file, token);
  EXPECT_EQ(config.tls.ca.file, ca);
  EXPECT_THAT(InClusterConfig("/no/mount").status(), Is(kFailedPrecondition, "automount"));
  const ScopedVariable outside("KUBERNETES_SERVICE_HOST", std::nullopt);
  EXPECT_THAT(InClusterConfig(directory).status(), Is(kNotFound, "--kubeconfig"));
}

}  // namespace
}  // namespace vpa::kube

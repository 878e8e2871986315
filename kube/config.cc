#include "kube/config.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/json_number.h"
#include "base/read_file.h"
#include "base/status.h"
#include "net/endpoint.h"
#include "yaml-cpp/depthguard.h"
#include "yaml-cpp/yaml.h"

namespace vpa::kube {
namespace {

constexpr size_t kMaxNamespaceBytes = 4096;
constexpr std::string_view kExecGroup = "client.authentication.k8s.io";

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<std::string> KubeconfigPaths(const KubeconfigOptions& options) {
  if (!options.path.empty()) return {options.path};
  std::vector<std::string> paths =
      absl::StrSplit(Environment("KUBECONFIG"), ':', absl::SkipEmpty());
  if (paths.empty()) paths.push_back(absl::StrCat(Environment("HOME"), "/.kube/config"));
  return paths;
}

absl::Status TooDeep() {
  return absl::InvalidArgumentError(absl::StrCat("it nests deeper than ", kMaxKubeconfigDepth));
}

absl::Status TooMany() {
  return absl::InvalidArgumentError(absl::StrCat("it has more than ", kMaxKubeconfigValues,
                                                 " lines or values, counting aliases"));
}

// Aliases can make a small file huge or endless. After this check, any walk is safe.
absl::Status CheckSize(const YAML::Node& node, int depth, int& values) {
  if (depth > kMaxKubeconfigDepth) return TooDeep();
  if (++values > kMaxKubeconfigValues) return TooMany();
  for (const auto& child : node) {
    RETURN_IF_ERROR(CheckSize(node.IsMap() ? child.second : YAML::Node(child), depth + 1, values));
  }
  return absl::OkStatus();
}

absl::StatusOr<YAML::Node> ParseYaml(std::string text) {
  // YAML allows a bare CR as a line break, but yaml-cpp does not.
  if (!absl::StrContains(text, '\n')) std::ranges::replace(text, '\r', '\n');
  // yaml-cpp spends hundreds of bytes on each value, so a rough count comes before it.
  const auto starts_value = [](char c) { return c == '\n' || c == ',' || c == '[' || c == '{'; };
  if (std::ranges::count_if(text, starts_value) > kMaxKubeconfigValues) return TooMany();
  try {
    YAML::Node root = YAML::Load(text);
    int values = 0;
    RETURN_IF_ERROR(CheckSize(root, 0, values));
    if (root.IsMap() || root.IsNull()) return root;
    return absl::InvalidArgumentError("it is not a map of clusters, users and contexts");
  } catch (const YAML::DeepRecursion&) {
    return TooDeep();
  } catch (const YAML::Exception& error) {
    // What follows a colon is quoted from the file.
    return absl::InvalidArgumentError(
        absl::StrFormat("line %d, column %d is neither YAML nor JSON: %s", error.mark.line + 1,
                        error.mark.column + 1, error.msg.substr(0, error.msg.find(':'))));
  }
}

// The value of `key`, also through merge keys (<<); null if there is none.
YAML::Node Find(const YAML::Node& map, std::string_view key) {
  if (!map.IsMap()) return {};
  std::vector<YAML::Node> bases;
  for (const auto& pair : map) {
    if (pair.first.Scalar() == key) return pair.second;
    if (pair.first.Scalar() != "<<") continue;
    if (pair.second.IsSequence()) {
      for (const auto& base : pair.second) bases.push_back(base);
    } else {
      bases.push_back(pair.second);
    }
  }
  for (const YAML::Node& base : bases) {
    if (const YAML::Node found = Find(base, key); !found.IsNull()) return found;
  }
  return {};
}

Json ToJson(const YAML::Node& node) {
  if (node.IsNull()) return nullptr;
  if (node.IsMap()) {
    Json object = Json::object();
    for (const auto& pair : node) object[pair.first.Scalar()] = ToJson(pair.second);
    return object;
  }
  if (node.IsSequence()) {
    Json array = Json::array();
    for (const auto& element : node) array.push_back(ToJson(element));
    return array;
  }
  const std::string& text = node.Scalar();
  if (node.Tag() != "?") return text;  // quoted, or tagged
  if (text == "true" || text == "false") return text == "true";
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (double number = 0; absl::SimpleAtod(text, &number)) return JsonNumber(number);
  return text;
}

// Reads the fields of one map. A faulty field reads as empty, and the first fault goes to `status`.
class Fields {
 public:
  Fields(const YAML::Node& map, std::string_view file, std::string where, absl::Status& status)
      : map_(map), file_(file), where_(std::move(where)), status_(status) {
    if (!map.IsMap() && !map.IsNull()) Fail("it must be a map");
  }

  void Fail(std::string_view why) const {
    status_.Update(
        absl::InvalidArgumentError(absl::StrCat("kubeconfig ", file_, where_, ": ", why)));
  }

  YAML::Node Node(std::string_view key) const { return Find(map_, key); }

  Fields Within(const YAML::Node& map, std::string_view label) const {
    return {map, file_, absl::StrCat(where_, ", ", label), status_};
  }

  std::string Text(const YAML::Node& node, std::string_view label) const {
    if (node.IsMap() || node.IsSequence() || absl::StrContains(node.Scalar(), '\0')) {
      Fail(absl::StrCat(label, " must be text"));
    }
    return node.Scalar();
  }
  std::string Text(std::string_view key) const { return Text(Node(key), key); }

  bool Flag(std::string_view key) const {
    bool value = false;
    if (const YAML::Node node = Node(key);
        !node.IsNull() && !YAML::convert<bool>::decode(node, value)) {
      Fail(absl::StrCat(key, " must be true or false"));
    }
    return value;
  }

  std::vector<YAML::Node> List(std::string_view key) const {
    const YAML::Node node = Node(key);
    if (node.IsSequence()) return {node.begin(), node.end()};
    if (!node.IsNull()) Fail(absl::StrCat(key, " must be a list"));
    return {};
  }

  // Relative to the file that gives it.
  std::string Path(std::string_view key) const {
    const std::string path = Text(key);
    return path.empty() ? "" : (std::filesystem::path(file_).parent_path() / path).string();
  }

  // `key` names a file, and `key`-data holds the same in base64.
  net::Pem Pem(std::string_view key) const {
    net::Pem pem = {.file = Path(key)};
    std::string encoded = Text(absl::StrCat(key, "-data"));
    std::erase_if(encoded, absl::ascii_isspace);
    if (!absl::Base64Unescape(encoded, &pem.data)) {
      Fail(absl::StrCat(key, "-data is not base64; encode the PEM file, or name it in ", key));
    } else if (!pem.file.empty() && !pem.data.empty()) {
      Fail(absl::StrCat(key, " and ", key, "-data are both set; remove one"));
    }
    return pem;
  }

 private:
  YAML::Node map_;
  std::string_view file_;
  std::string where_;
  absl::Status& status_;
};

// The clusters, the users or the contexts of every file.
class Section {
 public:
  explicit Section(std::string_view kind) : kind_(kind) {}

  void Add(const Fields& file) {
    std::map<std::string, Fields> added;
    for (const YAML::Node& node : file.List(absl::StrCat(kind_, "s"))) {
      const Fields entry = file.Within(node, absl::StrCat("an entry of ", kind_, "s"));
      const std::string name = entry.Text("name");
      const Fields body = file.Within(entry.Node(kind_), Label(name));
      if (!added.emplace(name, body).second) body.Fail("it is defined twice; remove one");
    }
    entries_.merge(added);
  }

  // Null, with the fault reported through `referrer`, if there is none.
  const Fields* Find(const std::string& name, const Fields& referrer) const {
    if (const auto found = entries_.find(name); found != entries_.end()) return &found->second;
    const std::string names = absl::StrJoin(
        entries_, ", ",
        [](std::string* out, const auto& entry) { out->append(absl::CHexEscape(entry.first)); });
    referrer.Fail(
        absl::StrCat("there is no ", Label(name), "; ",
                     names.empty() ? "define it" : "choose one of: ", names.substr(0, 500)));
    return nullptr;
  }

 private:
  std::string Label(std::string_view name) const {
    return absl::StrCat(kind_, " \"", absl::CHexEscape(name), "\"");
  }

  std::string_view kind_;
  std::map<std::string, Fields> entries_;
};

void ReadCluster(const Fields& cluster, Config& config) {
  config.server = cluster.Text("server");
  config.proxy_url = cluster.Text("proxy-url");
  config.tls.ca = cluster.Pem("certificate-authority");
  config.tls.insecure = cluster.Flag("insecure-skip-tls-verify");
  config.tls.server_name = cluster.Text("tls-server-name");
  if (config.server.empty()) return cluster.Fail("it has no server; add the API server's URL");
  if (!absl::StrContains(config.server, "://")) config.server.insert(0, "https://");
  if (const auto endpoint = net::Endpoint::Parse(config.server); !endpoint.ok()) {
    cluster.Fail(endpoint.status().message());
  }
  if (config.tls.insecure && !config.tls.ca.empty()) {
    cluster.Fail("certificate-authority and insecure-skip-tls-verify are both set; remove one");
  }
}

ExecPlugin ReadExec(const Fields& exec, const Fields& cluster) {
  ExecPlugin plugin = {.program = {.command = exec.Text("command")},
                       .api_version = exec.Text("apiVersion"),
                       .install_hint = exec.Text("installHint"),
                       .provide_cluster_info = exec.Flag("provideClusterInfo")};
  net::Program& program = plugin.program;
  if (program.command.empty()) exec.Fail("it has no command");
  if (absl::StrContains(program.command, '/')) program.command = exec.Path("command");
  for (const YAML::Node& arg : exec.List("args")) program.args.push_back(exec.Text(arg, "args"));
  for (const YAML::Node& node : exec.List("env")) {
    const Fields variable = exec.Within(node, "env");
    const std::string name = variable.Text("name");
    if (name.empty() || absl::StrContains(name, '=')) variable.Fail("each entry needs a name");
    program.env.push_back(absl::StrCat(name, "=", variable.Text("value")));
  }
  if (plugin.api_version != absl::StrCat(kExecGroup, "/v1") &&
      plugin.api_version != absl::StrCat(kExecGroup, "/v1beta1")) {
    exec.Fail(absl::StrCat("apiVersion must be ", kExecGroup, "/v1 or /v1beta1"));
  }
  if (exec.Text("interactiveMode") == "Always") {
    exec.Fail("interactiveMode: Always needs a terminal; use Never or IfAvailable");
  }
  for (const YAML::Node& extension : cluster.List("extensions")) {
    if (Find(extension, "name").Scalar() != absl::StrCat(kExecGroup, "/exec")) continue;
    plugin.cluster_config = ToText(ToJson(Find(extension, "extension")));
  }
  return plugin;
}

void ReadUser(const Fields& user, const Fields& cluster, Config& config) {
  // Going on without one of these would act as someone other than the file intends.
  for (const std::string_view key :
       {"auth-provider", "username", "password", "as", "as-uid", "as-groups", "as-user-extra"}) {
    if (const YAML::Node node = user.Node(key); node.size() > 0 || !node.Scalar().empty()) {
      user.Fail(absl::StrCat(
          key, " is not supported; use a token, a client certificate or an exec plugin instead"));
    }
  }
  config.token = absl::StripAsciiWhitespace(user.Text("token"));
  config.token_file = user.Path("tokenFile");
  config.tls.client_certificate = user.Pem("client-certificate");
  config.tls.client_key = user.Pem("client-key");
  if (config.tls.client_certificate.empty() != config.tls.client_key.empty()) {
    user.Fail("client-certificate and client-key go together; set both");
  }
  if (const YAML::Node exec = user.Node("exec"); !exec.IsNull() && config.token.empty() &&
                                                 config.token_file.empty() &&
                                                 config.tls.client_key.empty()) {
    config.exec = ReadExec(user.Within(exec, "exec"), cluster);
  }
}

}  // namespace

absl::StatusOr<Config> InClusterConfig(std::string_view directory) {
  std::string host = Environment("KUBERNETES_SERVICE_HOST");
  const std::string port = Environment("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    return absl::NotFoundError(
        "not in a cluster (KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both set); "
        "pass --kubeconfig");
  }
  if (absl::StrContains(host, ':') && !host.starts_with('[')) host = absl::StrCat("[", host, "]");
  Config config = {.server = absl::StrCat("https://", host, ":", port),
                   .token_file = absl::StrCat(directory, "/token")};
  std::error_code ignored;
  if (!std::filesystem::exists(config.token_file, ignored)) {
    return absl::FailedPreconditionError(
        absl::StrCat("the pod has no service account token at ", config.token_file,
                     "; set automountServiceAccountToken: true, or pass --kubeconfig"));
  }
  // As in client-go, the system's roots stand in for a missing file.
  if (std::string ca = absl::StrCat(directory, "/ca.crt"); std::filesystem::exists(ca, ignored)) {
    config.tls.ca.file = std::move(ca);
  }
  config.default_namespace =
      ReadFile(absl::StrCat(directory, "/namespace"), kMaxNamespaceBytes).value_or("");
  absl::StripAsciiWhitespace(&config.default_namespace);
  return config;
}

absl::StatusOr<Config> LoadKubeconfig(const KubeconfigOptions& options) {
  const std::vector<std::string> paths = KubeconfigPaths(options);
  std::vector<KubeconfigFile> files;
  for (const std::string& path : paths) {
    absl::StatusOr<std::string> text = ReadFile(path, kMaxKubeconfigBytes);
    if (absl::IsNotFound(text.status())) continue;
    if (!text.ok()) return text.status();
    files.push_back({.path = path, .text = *std::move(text)});
  }
  if (files.empty()) {
    return absl::NotFoundError(absl::StrCat("there is no kubeconfig at ",
                                            absl::StrJoin(paths, " or "),
                                            "; pass the path of one as --kubeconfig"));
  }
  return ParseKubeconfig(files, options.context);
}

absl::StatusOr<Config> ParseKubeconfig(std::span<const KubeconfigFile> files,
                                       std::string_view context) {
  absl::Status status;
  Section clusters("cluster");
  Section users("user");
  Section contexts("context");
  std::string context_name(context);
  for (const KubeconfigFile& file : files) {
    const absl::StatusOr<YAML::Node> root = ParseYaml(file.text);
    if (!root.ok()) return WithContext(absl::StrCat("kubeconfig ", file.path), root.status());
    const Fields fields(*root, file.path, "", status);
    for (Section* section : {&clusters, &users, &contexts}) section->Add(fields);
    if (context_name.empty()) context_name = fields.Text("current-context");
  }

  const std::string paths =
      absl::StrJoin(files, ":", [](std::string* out, const auto& file) { out->append(file.path); });
  const Fields merged(YAML::Node(), paths, "", status);
  if (context_name.empty()) {
    merged.Fail("no current-context is set; set one with `kubectl config use-context`");
  }
  const Fields* chosen = contexts.Find(context_name, merged);
  const Fields* cluster = chosen ? clusters.Find(chosen->Text("cluster"), *chosen) : nullptr;
  if (cluster == nullptr) return status;

  Config config = {.default_namespace = chosen->Text("namespace")};
  ReadCluster(*cluster, config);
  if (const std::string name = chosen->Text("user"); !name.empty()) {
    if (const Fields* user = users.Find(name, *chosen)) ReadUser(*user, *cluster, config);
  }
  RETURN_IF_ERROR(status);
  return config;
}

}  // namespace vpa::kube

#include "kube/credentials.h"

#include <utility>

#include "absl/log/log.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "base/json.h"
#include "base/read_file.h"
#include "base/status.h"
#include "kube/value.h"
#include "net/subprocess.h"
#include "net/tls.h"

namespace vpa::kube {
namespace {

constexpr absl::Duration kTokenMaxAge = absl::Minutes(1);
// Keeps a plugin whose credentials never work from being run for every request.
constexpr absl::Duration kPluginPause = absl::Milliseconds(500);

// Windows tools put a byte order mark before the text.
std::string_view Trim(std::string_view text) {
  return absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

std::string ExecInfo(const Config& config) {
  const ExecPlugin& plugin = *config.exec;
  Json spec = {{"interactive", false}};
  if (plugin.provide_cluster_info) {
    const net::TlsOptions tls = net::LoadTlsFiles(config.tls).value_or(config.tls);
    Json& cluster = spec["cluster"] = {{"server", config.server}};
    if (!tls.server_name.empty()) cluster["tls-server-name"] = tls.server_name;
    if (!tls.ca.data.empty())
      cluster["certificate-authority-data"] = absl::Base64Escape(tls.ca.data);
    if (!config.proxy_url.empty()) cluster["proxy-url"] = config.proxy_url;
    if (tls.insecure) cluster["insecure-skip-tls-verify"] = true;
    if (!plugin.cluster_config.empty()) cluster["config"] = Json::parse(plugin.cluster_config);
  }
  return ToText({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
}

}  // namespace

absl::StatusOr<ExecCredential> ExecCredential::Parse(std::string_view output,
                                                     std::string_view api_version) {
  Document document;
  const absl::StatusOr<Value> root = document.Parse(Encoding::kJson, Trim(output));
  if (!root.ok()) return WithContext("its output", root.status());
  if (root->Get("kind").String() != "ExecCredential" ||
      root->Get("apiVersion").String() != api_version) {
    return absl::InvalidArgumentError(
        absl::StrCat("its output is not an ExecCredential of ", api_version,
                     "; make the kubeconfig's exec.apiVersion match the plugin's"));
  }
  const Value status = root->Get("status");
  ExecCredential credential = {
      .token = std::string(status.Get("token").String()),
      .certificate_pem = std::string(status.Get("clientCertificateData").String()),
      .key_pem = std::string(status.Get("clientKeyData").String()),
      .expiry = status.Get("expirationTimestamp").Time().value_or(absl::InfiniteFuture())};
  // The document's own error would quote the value.
  if (!root->status().ok()) return absl::InvalidArgumentError("its output has a malformed status");
  if (credential.certificate_pem.empty() != credential.key_pem.empty() ||
      (credential.token.empty() && credential.key_pem.empty())) {
    return absl::InvalidArgumentError(
        "its output needs a token, or both clientCertificateData and clientKeyData");
  }
  return credential;
}

absl::StatusOr<std::unique_ptr<Credentials>> Credentials::Create(net::EventLoop& loop,
                                                                 net::HttpClient& http,
                                                                 const Config& config) {
  std::unique_ptr<Credentials> credentials(new Credentials(loop, http, config));
  RETURN_IF_ERROR(credentials->SetToken(config.token));
  if (!config.token_file.empty()) {
    const absl::Status status = credentials->ReadTokenFile();
    if (config.token.empty()) RETURN_IF_ERROR(status);
  }
  return credentials;
}

bool Credentials::Ready() {
  if (config_.exec) return absl::Now() < expiry_;
  if (!config_.token_file.empty() && loop_.Since(*fetched_) >= kTokenMaxAge) RereadTokenFile();
  return true;
}

net::Pending Credentials::Refresh(net::WaitList::Callback done) {
  if (!plugin_.active()) {
    plugin_ = loop_.After(fetched_ ? kPluginPause - loop_.Since(*fetched_) : absl::ZeroDuration(),
                          [this] { RunPlugin(); });
  }
  return waiters_.Add(std::move(done));
}

bool Credentials::Rejected(int64_t version) {
  if (version != version_) return true;
  if (config_.exec) {
    expiry_ = absl::InfinitePast();
    return true;
  }
  if (!config_.token_file.empty()) RereadTokenFile();
  if (http_.ReloadTls()) ++version_;
  return version != version_;
}

absl::Status Credentials::SetToken(std::string_view token) {
  if (token == token_) return absl::OkStatus();
  if (token.size() > kMaxTokenBytes ||
      !http_.SetAuthorization(token.empty() ? "" : absl::StrCat("Bearer ", token)).ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("a token must be one line of at most ", kMaxTokenBytes, " bytes"));
  }
  token_ = token;
  ++version_;
  return absl::OkStatus();
}

absl::Status Credentials::ReadTokenFile() {
  fetched_ = loop_.Now();
  ASSIGN_OR_RETURN(const std::string text, ReadFile(config_.token_file, kMaxTokenBytes));
  const std::string_view token = Trim(text);
  return WithContext(absl::StrCat("token file ", config_.token_file),
                     token.empty() ? absl::InvalidArgumentError("it is empty") : SetToken(token));
}

void Credentials::RereadTokenFile() {
  const int64_t before = version_;
  if (const absl::Status status = ReadTokenFile(); !status.ok()) {
    LOG_EVERY_N_SEC(WARNING, 300) << status.message() << "; keeping the old token";
  }
  LOG_IF(INFO, version_ != before) << "Loaded a new token from " << config_.token_file;
}

void Credentials::RunPlugin() {
  net::Program program = config_.exec->program;
  program.env.push_back(absl::StrCat("KUBERNETES_EXEC_INFO=", ExecInfo(config_)));
  plugin_ = net::RunProgram(loop_, program, [this](const absl::StatusOr<std::string>& output) {
    fetched_ = loop_.Now();
    absl::Status status = Adopt(output);
    if (!status.ok()) {
      const ExecPlugin& plugin = *config_.exec;
      const bool hint = absl::IsNotFound(status) && !plugin.install_hint.empty();
      status = absl::UnauthenticatedError(
          absl::StrCat("exec plugin ", plugin.program.command, ": ", status.message(),
                       hint ? absl::StrCat(" (", Trim(plugin.install_hint), ")") : ""));
    }
    waiters_.Notify(status);
  });
}

absl::Status Credentials::Adopt(const absl::StatusOr<std::string>& output) {
  RETURN_IF_ERROR(output.status());
  ASSIGN_OR_RETURN(ExecCredential credential,
                   ExecCredential::Parse(*output, config_.exec->api_version));
  RETURN_IF_ERROR(SetToken(credential.token));
  RETURN_IF_ERROR(http_.SetClientCertificate(std::move(credential.certificate_pem),
                                             std::move(credential.key_pem)));
  expiry_ = credential.expiry;
  ++version_;
  return absl::OkStatus();
}

}  // namespace vpa::kube

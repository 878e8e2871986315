#include "cli/kubectl.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/duration.h"
#include "base/status.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "net/event_loop.h"

namespace vpa::cli {
namespace {

constexpr int kMaxWarningsPerList = 5;
// Stands in for kubectl's "0", which is no limit.
constexpr absl::Duration kLongestTimeout = absl::Hours(24);

std::string_view Advice(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kUnauthenticated:
      return "; log in to the cluster again";
    case absl::StatusCode::kDeadlineExceeded:
      return "; check the connection, or raise --request-timeout";
    default:
      return "";
  }
}

absl::Status ForPeople(const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(Printable(status.message()), Advice(status.code()))};
}

absl::Status Read(const absl::StatusOr<kube::Value>& object, Kubectl::Reader read) {
  RETURN_IF_ERROR(object.status());
  RETURN_IF_ERROR(read(*object));
  return object->status();
}

// As in kubectl, a bare number is seconds.
absl::StatusOr<absl::Duration> ParseTimeout(std::string_view text) {
  const bool bare = !text.empty() && absl::ascii_isdigit(text.back());
  ASSIGN_OR_RETURN(const absl::Duration timeout,
                   ParseGoDuration(absl::StrCat(text, bare ? "s" : "")));
  if (timeout < absl::ZeroDuration()) return absl::InvalidArgumentError("must not be negative");
  return timeout;
}

}  // namespace

absl::Status Kubectl::Send(kube::Request request, Reader read) {
  request.timeout = timeout_;
  return ForPeople(net::Await<absl::Status>(loop_, [&](auto done) {
    return client_->Send(std::move(request), [&, done](const absl::StatusOr<kube::Value>& reply) {
      done(Read(reply, read));
    });
  }));
}

absl::Status Kubectl::Send(kube::Request request) {
  return Send(std::move(request), [](kube::Value) { return absl::OkStatus(); });
}

absl::Status Kubectl::List(kube::ListRequest request, Reader read) {
  request.timeout = timeout_;
  const std::string collection = request.path.substr(0, request.path.find('?'));
  const std::string resource = collection.substr(collection.rfind('/') + 1);
  int skipped = 0;
  const auto take = [&](const absl::StatusOr<kube::Value>& object) {
    const absl::Status problem = Read(object, read);
    if (problem.ok() || ++skipped > kMaxWarningsPerList) return;
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object.value_or(kube::Value()));
    Warn(Printable(absl::StrCat("skipped one of the ", resource, ", ", meta.FullName(), ": ",
                                problem.message())));
  };
  const auto listed = net::Await<absl::StatusOr<std::string>>(
      loop_, [&](auto done) { return client_->List(std::move(request), take, done); });
  if (skipped > kMaxWarningsPerList) {
    Warn(absl::StrCat("skipped ", skipped - kMaxWarningsPerList, " more ", resource));
  }
  return ForPeople(WithContext("cannot list " + resource, listed.status()));
}

absl::Status Kubectl::List(std::string_view api_version, std::string_view resource,
                           std::string_view ns, Reader read) {
  return List({.path = kube::CollectionPath(api_version, resource, ns)}, read);
}

void KubectlFlags::Add(FlagSet& flags, Scope scope, std::string_view default_ns) {
  scope_ = scope;
  ns_ = default_ns;
  if (scope != Scope::kCluster) {
    const char* const otherwise = scope == Scope::kEverywhere ? "all" : "the context's";
    flags
        .Add("namespace", &ns_,
             ns_.empty() ? absl::StrCat("The namespace; by default, ", otherwise, ".")
                         : "The namespace.")
        .letter = 'n';
  }
  if (scope == Scope::kNamespaces || scope == Scope::kEverywhere) {
    flags.Add("all-namespaces", &all_namespaces_, "Every namespace, whatever -n says.").letter =
        'A';
  }
  flags.Add("kubeconfig", &kubeconfig_.path, "By default, $KUBECONFIG or ~/.kube/config.").type =
      "FILE";
  flags.Add("context", &kubeconfig_.context, "The kubeconfig context; by default, the current.");
  flags.Add({.name = "request-timeout",
             .type = "DURATION",
             .help = "How long to wait for each reply; 0 is no limit.",
             .default_text = absl::FormatDuration(timeout_),
             .set = ParseInto(&timeout_, ParseTimeout)});
}

absl::StatusOr<kube::Config> KubectlFlags::Load() const {
  absl::StatusOr<kube::Config> config = kube::LoadKubeconfig(kubeconfig_);
  if (absl::IsNotFound(config.status()) && kubeconfig_.path.empty() &&
      kubeconfig_.context.empty()) {
    if (absl::StatusOr<kube::Config> own = kube::InClusterConfig(); own.ok()) return own;
  }
  return config;
}

std::string KubectlFlags::NamespaceGiven(std::string_view of_context) const {
  if (scope_ == Scope::kCluster || all_namespaces_) return "";
  if (!ns_.empty() || scope_ == Scope::kEverywhere) return ns_;
  return of_context.empty() ? "default" : std::string(of_context);
}

std::string KubectlFlags::Namespace() const {
  return NamespaceGiven(Load().value_or(kube::Config()).default_namespace);
}

absl::Duration KubectlFlags::timeout() const {
  return timeout_ == absl::ZeroDuration() ? kLongestTimeout : std::min(timeout_, kLongestTimeout);
}

absl::StatusOr<std::unique_ptr<Kubectl>> KubectlFlags::Connect() const {
  ASSIGN_OR_RETURN(const kube::Config config, Load());
  std::unique_ptr<Kubectl> kubectl(
      new Kubectl(NamespaceGiven(config.default_namespace), timeout()));
  ASSIGN_OR_RETURN(kubectl->client_,
                   kube::Client::Create(kubectl->loop_, config,
                                        {.user_agent = absl::StrCat("snug-cli/", kVersion),
                                         .rate_limit = {.qps = 50, .burst = 300}}));
  kubectl->config_ = std::make_shared<const kube::Config>(config);
  return kubectl;
}

}  // namespace vpa::cli

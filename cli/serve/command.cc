#include "cli/commands.h"

#include <memory>

#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/serve/flags.h"
#include "kube/config.h"
#include "recommender/service.h"

namespace vpa::cli {
namespace {

int Serve(const ServeFlags& serve, const FlagSet& flags,
          const std::vector<std::string>& arguments) {
  if (serve.version()) {
    absl::PrintF("snug %s\n", kVersion);
    return 0;
  }
  const absl::StatusOr<recommender::ServiceOptions> options = serve.Resolve(flags);
  if (!options.ok()) return ExitCode(options.status());
  serve.log().Apply();
  LogInertFlags(flags);
  // Upstream ignores them too. They are not shown, since one could be part of a secret.
  LOG_IF(WARNING, !arguments.empty())
      << "Ignoring " << Count(std::ssize(arguments), "stray argument") << "; "
      << "a true-or-false flag takes its value after =. See snug --help";

  if (serve.standalone()) return ExitCode(recommender::RunStandalone(*options));
  const bool in_cluster = serve.kubeconfig().empty();
  const absl::StatusOr<kube::Config> config =
      in_cluster ? kube::InClusterConfig() : kube::LoadKubeconfig({.path = serve.kubeconfig()});
  if (!config.ok()) return Fail(config.status().message(), recommender::kExitFatal);
  LOG(INFO) << "Snug " << kVersion << " is starting as recommender \"" << options->recommender.name
            << "\"";
  return recommender::RunService(*config, *options);
}

Action Define(FlagSet& flags) {
  const auto serve = std::make_shared<ServeFlags>();
  serve->Add(flags);
  return [serve, &flags](const auto& arguments) { return Serve(*serve, flags, arguments); };
}

}  // namespace

Command ServeCommand() {
  return {.name = "serve",
          .usage = "[flags]",
          .summary = "Run the recommender, as with no command at all.",
          .define = Define};
}

}  // namespace vpa::cli

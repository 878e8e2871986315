#include "cli/commands.h"

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/kubectl.h"
#include "cli/terminal.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "recommender/options.h"

namespace vpa::cli {
namespace {

// Bash cuts --flag=value into three words, so this splits the line itself.
constexpr std::string_view kBash = R"sh(_snug() {
  local line=${COMP_LINE:0:COMP_POINT} words reply
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  COMPREPLY=()
  while IFS=$'\t' read -r reply _; do
    case $reply in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("${reply#*=}") ;;
    esac
  done < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -F _snug snug
)sh";

constexpr std::string_view kZsh = R"sh(#compdef snug
_snug() {
  local -a lines candidates
  local line
  lines=("${(@f)$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ ${lines[-1]} == :0 ]]; then
    compset -P '--*='
    _files
    return
  fi
  for line in "${(@)lines[1,-2]}"; do candidates+=("${line/$'\t'/:}"); done
  _describe snug candidates
}
if [[ ${funcstack[1]} == _snug ]]; then _snug "$@"; else compdef _snug snug; fi
)sh";

constexpr std::string_view kFish = R"sh(function __snug_complete
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l program $words[1]
    set -e words[1]
    for line in ($program __complete $words "$last" 2>/dev/null)
        switch $line
            case ':0'
                __fish_complete_path "$last"
            case ':*'
            case '*'
                echo $line
        end
    end
end
complete -c snug -f -a '(__snug_complete)'
)sh";

const std::map<std::string, std::string_view>& Scripts() {
  static const std::map<std::string, std::string_view> kScripts = {
      {"bash", kBash}, {"fish", kFish}, {"zsh", kZsh}};
  return kScripts;
}

class Completer {
 public:
  explicit Completer(std::span<const std::string> words)
      : before_(words.first(words.size() - 1)), typed_(words.back()) {}

  std::string Run(std::span<const Command> commands) && {
    const std::string said = before_.empty() ? "" : absl::StrJoin(before_, " ") + " ";
    for (const Command& command : commands) {
      if (said.starts_with(absl::StrCat(command.name, " "))) {
        OfferFor(command);
      } else if (command.name.starts_with(said)) {
        const std::string_view rest = command.name.substr(said.size());
        const std::string_view word = rest.substr(0, rest.find(' '));
        Offer(word, word == rest ? command.summary : "");
      }
    }
    std::string out;
    for (const auto& [word, help] : offers_) {
      absl::StrAppend(&out, word, help.empty() ? "" : "\t", help, "\n");
    }
    return out + (files_ ? ":0\n" : ":4\n");
  }

 private:
  void Offer(std::string_view word, std::string_view help = "") {
    const std::string whole = absl::StrCat(prefix_, word);
    if (whole.starts_with(typed_)) offers_.emplace(whole, help.substr(0, help.find(". ")));
  }

  void OfferFor(const Command& command) {
    FlagSet flags;
    const Action action = command.define(flags);
    const size_t equals = typed_.starts_with('-') ? typed_.find('=') : std::string::npos;
    const bool joined = equals != std::string::npos;
    const std::string spelled = joined ? typed_.substr(0, equals) : before_.back();
    if (joined) prefix_ = spelled + "=";
    for (const FlagSet::Flag& flag : flags.flags()) {
      if (flag.type.empty()) continue;
      if (spelled == "--" + flag.name || spelled == std::string{'-', flag.letter}) {
        const auto& all = flags.flags();
        return OfferValues(flag, std::ranges::count(all, "context", &FlagSet::Flag::name) > 0);
      }
    }
    if (joined) return;
    if (typed_.starts_with('-')) {
      for (const FlagSet::Flag& flag : flags.flags()) Offer("--" + flag.name, flag.help);
    } else if (command.usage.starts_with("VPA")) {
      OfferObjects(recommender::kVpaApiVersion, recommender::kVpaResource);
    } else if (command.usage.starts_with("SHELL")) {
      for (const auto& [shell, script] : Scripts()) Offer(shell);
    }
  }

  void OfferValues(const FlagSet::Flag& flag, bool has_cluster) {
    for (const std::string& choice : flag.choices) Offer(choice);
    if (flag.name == "namespace" && has_cluster) OfferObjects("v1", "namespaces");
    files_ = flag.type == "FILE" || flag.name.ends_with("-file") || flag.name == "kubeconfig";
  }

  // Any failure only means fewer candidates.
  void OfferObjects(std::string_view api_version, std::string_view resource) {
    KubectlFlags cluster;
    FlagSet flags;
    cluster.Add(flags, KubectlFlags::Scope::kNamespace);
    ParseKnown(flags, std::vector<std::string>{"--request-timeout=3s"});
    ParseKnown(flags, before_);
    const absl::StatusOr<std::unique_ptr<Kubectl>> kubectl = cluster.Connect();
    if (!kubectl.ok()) return;
    const std::string ns = resource == "namespaces" ? "" : (*kubectl)->ns();
    // A shell would act on other characters, and no valid name has any.
    const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '.'; };
    const auto offer = [&](kube::Value object) {
      const std::string_view name = kube::ObjectMeta::Of(object).name;
      if (std::ranges::all_of(name, plain)) Offer(name);
      return absl::OkStatus();
    };
    (*kubectl)
        ->List({kube::CollectionPath(api_version, resource, ns), kube::Accept::kMetadata}, offer)
        .IgnoreError();
  }

  const std::span<const std::string> before_;
  const std::string typed_;
  std::string prefix_;  // "--flag=", if that is typed
  std::map<std::string, std::string> offers_;
  bool files_ = false;
};

Action Define(FlagSet& /*flags*/) {
  return [](const std::vector<std::string>& shells) {
    if (shells.size() != 1 || !Scripts().contains(shells[0])) {
      return Fail("name one shell: bash, fish or zsh", kExitUsage);
    }
    return ExitCode(Print(Scripts().at(shells[0])));
  };
}

}  // namespace

Command CompletionCommand() {
  return {.name = "completion",
          .usage = "SHELL",
          .summary = "Print the completion script for bash, fish or zsh.",
          .details =
              "Load it with `source <(snug completion bash)`, likewise in zsh, or with\n"
              "`snug completion fish | source`.",
          .define = Define};
}

std::string Complete(std::span<const Command> commands, std::span<const std::string> words) {
  const std::vector<std::string> nothing = {""};
  return Completer(words.empty() ? nothing : words).Run(commands);
}

}  // namespace vpa::cli

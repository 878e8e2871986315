#include "net/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace vpa::net {
namespace {

// Returns the child's id.
absl::StatusOr<pid_t> Spawn(const Program& program, int output) {
  std::vector<char*> argv = {const_cast<char*>(program.command.c_str())};
  for (const std::string& arg : program.args) argv.push_back(const_cast<char*>(arg.c_str()));
  argv.push_back(nullptr);

  std::map<std::string_view, const char*> variables;
  const auto set = [&](const char* entry) {
    const std::string_view text = entry;
    variables[text.substr(0, text.find('='))] = entry;
  };
  for (char** entry = environ; *entry != nullptr; ++entry) set(*entry);
  for (const std::string& entry : program.env) set(entry.c_str());
  std::vector<char*> envp;
  envp.reserve(variables.size() + 1);
  for (const auto& [name, entry] : variables) envp.push_back(const_cast<char*>(entry));
  envp.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // The child must not inherit the signals that we block or ignore.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run it");
  return pid;
}

class Child : public Operation {
 public:
  Child(EventLoop& loop, absl::AnyInvocable<void(absl::StatusOr<std::string>)> done)
      : loop_(loop), done_(std::move(done)) {}
  ~Child() override { Clean(); }

  void Start(const Program& program) {
    std::array<int, 2> ends = {};
    absl::StatusOr<pid_t> pid;
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
      pid = absl::ErrnoToStatus(errno, "cannot make a pipe");
    } else {
      pipe_ = ends[0];
      pid = Spawn(program, ends[1]);
      close(ends[1]);
    }
    if (!pid.ok()) {
      step_ = loop_.After(absl::ZeroDuration(), [this, status = pid.status()] { End(status); });
      return;
    }
    pid_ = *pid;
    step_ = loop_.WhenReady(pipe_, POLLIN,
                            [this, limit = program.max_output_bytes](int) { Read(limit); });
    deadline_ = loop_.After(program.timeout, [this, timeout = program.timeout] {
      End(absl::DeadlineExceededError(
          absl::StrCat("it did not finish within ", absl::FormatDuration(timeout))));
    });
  }

 private:
  void Read(size_t limit) {
    std::array<char, 16384> block;
    const ssize_t count = read(pipe_, block.data(), block.size());
    if (count < 0 && errno == EINTR) return;
    if (count <= 0) return Reap(absl::Milliseconds(1));
    output_.append(block.data(), static_cast<size_t>(count));
    if (output_.size() > limit) {
      End(absl::ResourceExhaustedError(absl::StrCat("it printed more than ", limit, " bytes")));
    }
  }

  // The exit follows the end of the output closely, so asking again beats handling SIGCHLD.
  void Reap(absl::Duration pause) {
    int status = 0;
    const pid_t result = waitpid(pid_, &status, WNOHANG);
    if (result == 0) {
      step_ = loop_.After(pause, [this, pause] { Reap(std::min(pause * 2, absl::Seconds(1))); });
      return;
    }
    pid_ = 0;
    if (result < 0) return End(absl::ErrnoToStatus(errno, "cannot wait for it"));
    if (status == 0) return End(std::move(output_));
    End(absl::UnknownError(WIFEXITED(status)
                               ? absl::StrCat("it exited with code ", WEXITSTATUS(status))
                               : absl::StrCat("it was killed by signal ", WTERMSIG(status))));
  }

  void End(absl::StatusOr<std::string> result) {
    Clean();
    Finish(done_, std::move(result));
  }

  void Clean() {
    step_ = {};
    deadline_ = {};
    if (pipe_ >= 0) close(std::exchange(pipe_, -1));
    if (pid_ == 0) return;
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);  // in case it left the group
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
    pid_ = 0;
  }

  EventLoop& loop_;
  absl::AnyInvocable<void(absl::StatusOr<std::string>)> done_;
  pid_t pid_ = 0;  // until it is reaped
  int pipe_ = -1;
  std::string output_;
  Pending step_;
  Pending deadline_;
};

}  // namespace

Pending RunProgram(EventLoop& loop, const Program& program,
                   absl::AnyInvocable<void(absl::StatusOr<std::string>)> done) {
  auto child = std::make_shared<Child>(loop, std::move(done));
  child->Start(program);
  return Pending(std::move(child));
}

}  // namespace vpa::net

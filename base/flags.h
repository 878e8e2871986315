// Command-line flags in the syntax of upstream and kubectl (Go's pflag), which no C++ library has:
// `--a=v` or `--a v`; a bool takes a value only after `=`; `_` equals `-`; the last repeat wins.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace vpa {

// Flags write into variables that the caller owns, whose values at registration are the defaults.
class FlagSet {
 public:
  struct Flag {
    std::string name;
    std::string type;  // shown in help; empty for a bool
    std::string help;
    std::string default_text;  // empty: none worth showing
    std::function<absl::Status(std::string_view)> set;
    std::string group;
    char letter = 0;      // `-n VALUE`, `-nVALUE` and `-n=VALUE`
    bool secret = false;  // never echoed
    bool given = false;
    std::vector<std::string> choices;  // for shell completion
  };

  // Flags added from here on are listed under this heading.
  void Group(std::string title) { group_ = std::move(title); }

  // Each returns the flag, valid until the next is added, for setting `letter` or `secret`.
  Flag& Add(std::string name, bool* value, std::string help);
  Flag& Add(std::string name, std::string* value, std::string help);
  Flag& Add(std::string name, int* value, std::string help);
  Flag& Add(std::string name, int64_t* value, std::string help);
  Flag& Add(std::string name, double* value, std::string help);
  Flag& Add(std::string name, absl::Duration* value, std::string help);
  Flag& Add(std::string name, std::chrono::nanoseconds* value, std::string help);
  // Stays empty unless the flag is given.
  Flag& Add(std::string name, std::optional<std::string>* value, std::string help);
  // Collects every repeat.
  Flag& Add(std::string name, std::vector<std::string>* values, std::string help);
  // Any other kind. `flag.set` says what was expected when it fails.
  Flag& Add(Flag flag);

  // Returns the arguments that are not flags. An error names the flag and the fix.
  absl::StatusOr<std::vector<std::string>> Parse(std::span<const std::string> args);

  // Whether Parse met --help or -h, which every set has. It stops there.
  bool help_requested() const { return help_requested_; }
  bool Given(std::string_view name) const;
  const std::vector<Flag>& flags() const { return flags_; }
  // The flags by group, wrapped to 100 columns.
  std::string Help() const;

 private:
  absl::StatusOr<Flag*> FindLong(std::string_view name);

  std::vector<Flag> flags_;
  std::string group_ = "Flags";
  bool help_requested_ = false;
};

// Values as Go reads them.
absl::StatusOr<bool> ParseBool(std::string_view text);
absl::StatusOr<int64_t> ParseInteger(std::string_view text);  // also 0x10, 0o17, 017, 0b11, 1_000

}  // namespace vpa

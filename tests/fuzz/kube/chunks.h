// The property that every splitter must have.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/status.h"

namespace vpa::kube {

// `make` returns a new splitter, and `conclude` describes its state at the end of the input.
template <typename Make, typename Conclude>
void CheckEveryChunking(std::string_view input, Make make, Conclude conclude) {
  const auto split = [&](size_t chunk_size) {
    std::vector<std::string> seen;
    const auto splitter = make();
    absl::Status status;
    for (size_t start = 0; start < input.size() && status.ok(); start += chunk_size) {
      status = splitter->Add(input.substr(start, chunk_size),
                             [&](std::string_view object) { seen.emplace_back(object); });
    }
    seen.push_back(status.ok() ? conclude(*splitter) : status.ToString());
    return seen;
  };
  const std::vector<std::string> whole = split(input.size());
  CHECK(split(1) == whole);
  CHECK(split(67) == whole);
}

}  // namespace vpa::kube

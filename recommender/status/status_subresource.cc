#include "recommender/status/status_subresource.h"

#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "recommender/options.h"

namespace vpa::recommender {

void StatusSubresource::Check() {
  if (request_.active()) return;
  request_ = client_.Send({.path = absl::StrCat("/apis/", kVpaApiVersion)},
                          [this](const absl::StatusOr<kube::Value>& group) {
                            if (!group.ok()) return;
                            bool has_type = false;
                            bool has_status = false;
                            group->Get("resources").ForEachElement([&](kube::Value resource) {
                              has_type |= resource.Get("name").String() == kVpaResource;
                              has_status |= resource.Get("name").String() == kVpaStatusResource;
                            });
                            if (!has_type || std::exchange(served_, has_status) == has_status)
                              return;
                            LOG_IF(INFO, served_) << "The VPA type has a status subresource again";
                            LOG_IF(WARNING, !served_)
                                << "The VPA type has no status subresource, so statuses are "
                                   "written to the objects themselves";
                          });
}

}  // namespace vpa::recommender

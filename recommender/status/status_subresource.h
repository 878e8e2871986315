// Whether the VPA type has a status subresource. Old and vendor-managed CRDs may have none.
#pragma once

#include "kube/client.h"

namespace vpa::recommender {

class StatusSubresource {
 public:
  explicit StatusSubresource(kube::Client& client) : client_(client) {}

  // True until the server says otherwise.
  bool served() const { return served_; }
  // Asks the server, unless that is under way. If it cannot say, nothing changes.
  void Check();

 private:
  kube::Client& client_;
  bool served_ = true;
  net::Pending request_;
};

}  // namespace vpa::recommender

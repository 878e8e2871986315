// libcurl handles that are set up to reach one server. Internal to the HTTP client.
#pragma once

#include <curl/curl.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "net/endpoint.h"
#include "net/http_client.h"
#include "net/tls.h"

namespace vpa::net {

// A list of strings in libcurl's form.
class StringList {
 public:
  void Append(const std::string& text) {
    list_.reset(curl_slist_append(list_.release(), text.c_str()));
  }
  curl_slist* get() const { return list_.get(); }

 private:
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> list_{nullptr, curl_slist_free_all};
};

struct Handle {
  // The result of its last transfer, in the codes that HttpCallbacks::done lists.
  absl::Status Outcome(CURLcode code) const;

  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl{nullptr, curl_easy_cleanup};
  // libcurl reads the certificates in place, so each handle keeps those that it was made with.
  std::shared_ptr<const TlsOptions> tls;
  std::array<char, CURL_ERROR_SIZE> error = {};
};

class HandlePool {
 public:
  static absl::StatusOr<HandlePool> Create(const HttpOptions& options);

  // Options that belong to one request are left as the handle's last user set them.
  std::unique_ptr<Handle> Take();
  void Return(std::unique_ptr<Handle> handle);

  const TlsOptions& tls() const { return *tls_; }
  // Loads the files of `tls`, and uses it for every handle taken from now on. True if that is a
  // change.
  absl::StatusOr<bool> SetTls(TlsOptions tls);

  // What to put before a request's path. Its host is the TLS server name, if there is one.
  const std::string& url() const { return url_; }
  const Endpoint& endpoint() const { return endpoint_; }

 private:
  HandlePool() = default;
  void ApplyTls(CURL* curl) const;

  Endpoint endpoint_;
  std::string url_;
  std::string proxy_;
  StringList connect_to_;
  absl::Duration connect_timeout_;
  std::shared_ptr<const TlsOptions> tls_;
  std::vector<std::unique_ptr<Handle>> idle_;
};

}  // namespace vpa::net

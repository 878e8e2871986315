#include "net/handle_pool.h"

#include <cstdlib>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace vpa::net {
namespace {

constexpr size_t kMaxIdleHandles = 16;
constexpr long kKeepaliveSeconds = 15;
// The least that libcurl allows. Each transfer under way has one such buffer.
constexpr long kUploadBufferBytes = 16 << 10;

void SetBlob(CURL* curl, CURLoption option, const std::string& data) {
  if (data.empty()) return;
  curl_blob blob = {
      .data = const_cast<char*>(data.data()), .len = data.size(), .flags = CURL_BLOB_NOCOPY};
  curl_easy_setopt(curl, option, &blob);
}

}  // namespace

absl::Status Handle::Outcome(CURLcode code) const {
  if (code == CURLE_OK) return absl::OkStatus();
  const std::string_view message = absl::StripTrailingAsciiWhitespace(
      error[0] != '\0' ? error.data() : curl_easy_strerror(code));
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
      return absl::DeadlineExceededError(message);
    case CURLE_PARTIAL_FILE:
      return absl::DataLossError(absl::StrCat("the reply was cut short: ", message));
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
      return absl::UnavailableError(absl::StrCat("the connection broke (", message, ")"));
    case CURLE_URL_MALFORMAT:
      return absl::InvalidArgumentError(message);
    case CURLE_PEER_FAILED_VERIFICATION:
      return absl::UnavailableError(
          absl::StrCat(message, " (check the CA certificate and the server's name)"));
    default:
      return absl::UnavailableError(message);
  }
}

absl::StatusOr<HandlePool> HandlePool::Create(const HttpOptions& options) {
  static const CURLcode kInitialized = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kInitialized != CURLE_OK) return absl::InternalError(curl_easy_strerror(kInitialized));

  HandlePool pool;
  ASSIGN_OR_RETURN(pool.endpoint_, Endpoint::Parse(options.base_url));
  ASSIGN_OR_RETURN(pool.proxy_, ChooseProxy(pool.endpoint_, options.proxy_url));
  RETURN_IF_ERROR(pool.SetTls(options.tls).status());
  pool.connect_timeout_ = options.connect_timeout;

  // libcurl verifies the URL's host, so the name goes there and the address is given apart.
  Endpoint named = pool.endpoint_;
  if (const std::string& name = options.tls.server_name; named.https && !name.empty()) {
    named.host = absl::StrContains(name, ':') ? absl::StrCat("[", name, "]") : name;
    if (name.find_first_of("/?#@") != std::string::npos || !Endpoint::Parse(named.Url()).ok()) {
      return absl::InvalidArgumentError("the TLS server name must be a bare host name");
    }
    pool.connect_to_.Append(absl::StrCat("::", pool.endpoint_.host, ":", pool.endpoint_.port));
  }
  pool.url_ = named.Url();
  return pool;
}

std::unique_ptr<Handle> HandlePool::Take() {
  if (!idle_.empty()) {
    std::unique_ptr<Handle> handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }
  auto handle = std::make_unique<Handle>();
  handle->curl.reset(curl_easy_init());
  handle->tls = tls_;
  CURL* curl = handle->curl.get();
  CHECK(curl != nullptr) << "out of memory";
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, handle->error.data());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_2TLS});
  // Without TLS there is no HTTP/2 to wait for, and waiting would last until a reply began.
  curl_easy_setopt(curl, CURLOPT_PIPEWAIT, endpoint_.https ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, kUploadBufferBytes);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, absl::ToInt64Milliseconds(connect_timeout_));
  curl_easy_setopt(curl, CURLOPT_CONNECT_TO, connect_to_.get());
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, kKeepaliveSeconds);
  curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, kKeepaliveSeconds);
  // Empty strings keep libcurl from reading the environment by its own, different rules.
  curl_easy_setopt(curl, CURLOPT_PROXY, proxy_.c_str());
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  ApplyTls(curl);
  return handle;
}

void HandlePool::ApplyTls(CURL* curl) const {
  curl_easy_setopt(curl, CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  // A resumed session would skip the check of a rotated certificate.
  curl_easy_setopt(curl, CURLOPT_SSL_SESSIONID_CACHE, 0L);
  SetBlob(curl, CURLOPT_SSLCERT_BLOB, tls_->client_certificate.data);
  SetBlob(curl, CURLOPT_SSLKEY_BLOB, tls_->client_key.data);

  // libcurl's built-in path leads into the environment that built it, so it is always replaced.
  const bool system_roots = tls_->ca.empty() && !tls_->insecure;
  const std::string file = system_roots ? SystemCaFile() : "";
  const char* directory = system_roots ? std::getenv("SSL_CERT_DIR") : nullptr;
  const struct {
    CURLoption file, directory, blob, verify_peer, verify_host;
  } peers[] = {
      {CURLOPT_CAINFO, CURLOPT_CAPATH, CURLOPT_CAINFO_BLOB, CURLOPT_SSL_VERIFYPEER,
       CURLOPT_SSL_VERIFYHOST},
      // As in Go, an https proxy is held to the same roots as the server.
      {CURLOPT_PROXY_CAINFO, CURLOPT_PROXY_CAPATH, CURLOPT_PROXY_CAINFO_BLOB,
       CURLOPT_PROXY_SSL_VERIFYPEER, CURLOPT_PROXY_SSL_VERIFYHOST},
  };
  for (const auto& peer : peers) {
    curl_easy_setopt(curl, peer.file, file.empty() ? nullptr : file.c_str());
    curl_easy_setopt(curl, peer.directory, directory);
    SetBlob(curl, peer.blob, tls_->ca.data);
    curl_easy_setopt(curl, peer.verify_peer, tls_->insecure ? 0L : 1L);
    curl_easy_setopt(curl, peer.verify_host, tls_->insecure ? 0L : 2L);
  }
}

void HandlePool::Return(std::unique_ptr<Handle> handle) {
  if (handle->tls == tls_ && idle_.size() < kMaxIdleHandles) idle_.push_back(std::move(handle));
}

absl::StatusOr<bool> HandlePool::SetTls(TlsOptions tls) {
  ASSIGN_OR_RETURN(TlsOptions loaded, LoadTlsFiles(std::move(tls)));
  if (tls_ && *tls_ == loaded) return false;
  tls_ = std::make_shared<const TlsOptions>(std::move(loaded));
  idle_.clear();
  return true;
}

}  // namespace vpa::net

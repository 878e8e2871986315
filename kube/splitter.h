// Cuts lists and watches into objects as their bytes arrive.
//
// An object that lies within one chunk is passed on in place; only one that spans chunks is
// copied. Every error is DataLoss, and ends the splitter's use.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/value.h"

namespace vpa::kube {

// Ten times what etcd stores by default.
inline constexpr size_t kMaxObjectBytes = size_t{16} << 20;
// For all of a list but its items.
inline constexpr size_t kMaxListHeaderBytes = size_t{1} << 20;

// Takes the bytes of one object, which are valid during the call and not yet checked.
using ObjectSink = absl::FunctionRef<void(std::string_view)>;

struct ListMeta {
  std::string resource_version;
  std::string continue_token;
};

// For one page of a list. Items are JSON objects or bare protobuf messages.
class ListSplitter {
 public:
  static std::unique_ptr<ListSplitter> For(Encoding encoding);
  virtual ~ListSplitter() = default;

  virtual absl::Status Add(std::string_view chunk, ObjectSink sink) = 0;
  // An error unless the bytes so far are one whole list.
  virtual absl::StatusOr<ListMeta> Finish() = 0;
};

// Its objects are frames for WatchEvent::Parse.
class WatchSplitter {
 public:
  static std::unique_ptr<WatchSplitter> For(Encoding encoding);
  virtual ~WatchSplitter() = default;

  virtual absl::Status Add(std::string_view chunk, ObjectSink sink) = 0;
  // Whether a frame has begun and not ended.
  virtual bool mid_frame() const = 0;
};

}  // namespace vpa::kube

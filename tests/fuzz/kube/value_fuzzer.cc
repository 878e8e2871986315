// Any bytes can be read in every way, in either encoding, without a crash.

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/check.h"
#include "kube/object_meta.h"
#include "kube/selector.h"
#include "kube/value.h"
#include "kube/wire.h"

namespace vpa::kube {
namespace {

void Visit(Value value, int depth) {
  value.String();
  value.Int();
  value.Bool();
  value.Double();
  value.Time();
  value.ToQuantity();
  value.Json();
  if (depth < 4) value.ForEachField([&](const Field& field) { Visit(field, depth + 1); });
}

void Check(std::string_view input) {
  Document document;
  for (const Encoding encoding : {Encoding::kJson, Encoding::kProtobuf}) {
    CHECK(!ParseFailure(document, 500, encoding, input).ok());
    const absl::StatusOr<Value> object = document.Parse(encoding, input);
    if (!object.ok()) continue;
    const ObjectMeta meta = ObjectMeta::Of(*object);
    meta.Controller();
    meta.Annotation("a");
    Selector::Read(*object).IgnoreError();
    Visit(*object, 0);
  }
}

}  // namespace
}  // namespace vpa::kube

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  vpa::kube::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}

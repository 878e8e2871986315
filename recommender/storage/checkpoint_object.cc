#include "recommender/storage/checkpoint_object.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/json_writer.h"
#include "kube/path.h"
#include "recommender/options.h"

namespace vpa::recommender {
namespace {

using checkpoint::kStateAnnotation;

// The caller writes the value and ends the object.
JsonWriter& BeginOperation(JsonWriter& json, std::string_view op, std::string_view path) {
  return json.BeginObject().Key("op").String(op).Key("path").String(path).Key("value");
}

JsonWriter& WriteAnnotations(JsonWriter& json, const checkpoint::Encoded& encoded) {
  return json.BeginObject().Key(kStateAnnotation).String(encoded.state).EndObject();
}

}  // namespace

std::string CheckpointRecord::Name(std::string_view vpa) const {
  return unusual_name.empty() ? absl::StrCat(vpa, "-", container) : std::string(unusual_name);
}

bool CheckpointRecord::HasName(std::string_view vpa, std::string_view name) const {
  if (!unusual_name.empty()) return unusual_name == name;
  return absl::ConsumePrefix(&name, vpa) && absl::ConsumePrefix(&name, "-") && container == name;
}

CheckpointObject CheckpointObject::Read(kube::Value object) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
  const kube::Value spec = object.Get("spec");
  return {object, meta, spec.Get("vpaObjectName").String(), spec.Get("containerName").String(),
          meta.Annotation(kStateAnnotation)};
}

kube::Request CreateCheckpoint(std::string_view ns, std::string_view vpa,
                               const CheckpointRecord& record, const checkpoint::Encoded& encoded) {
  JsonWriter json;
  json.BeginObject().Key("apiVersion").String(kVpaApiVersion);
  json.Key("kind").String("VerticalPodAutoscalerCheckpoint");
  json.Key("metadata").BeginObject().Key("name").String(record.Name(vpa));
  WriteAnnotations(json.Key("annotations"), encoded).EndObject();
  json.Key("spec").BeginObject().Key("vpaObjectName").String(vpa);
  json.Key("containerName").String(record.container).EndObject();
  json.Key("status").Raw(encoded.status).EndObject();
  return {.method = "POST",
          .path = kube::CollectionPath(kVpaApiVersion, kCheckpointResource, ns),
          .accept = kube::Accept::kMetadata,
          .body = json.Take()};
}

kube::Request PatchCheckpoint(std::string_view ns, std::string_view vpa,
                              const CheckpointRecord& record, const checkpoint::Encoded& encoded) {
  static const std::string kStatePath =
      absl::StrCat("/metadata/annotations/", absl::StrReplaceAll(kStateAnnotation, {{"/", "~1"}}));
  JsonWriter json;
  json.BeginArray();
  BeginOperation(json, "test", "/metadata/generation").Int(record.generation).EndObject();
  if (record.has_annotations) {
    BeginOperation(json, "add", kStatePath).String(encoded.state).EndObject();
  } else {
    WriteAnnotations(BeginOperation(json, "add", "/metadata/annotations"), encoded).EndObject();
  }
  BeginOperation(json, "add", "/status").Raw(encoded.status).EndObject();
  return {.method = "PATCH",
          .path = kube::ObjectPath(kVpaApiVersion, kCheckpointResource, ns, record.Name(vpa)),
          .accept = kube::Accept::kMetadata,
          .content_type = kube::kJsonPatchType,
          .body = json.EndArray().Take()};
}

}  // namespace vpa::recommender

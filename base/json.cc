#include "base/json.h"

std::string vpa::ToText(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

void nlohmann::adl_serializer<absl::Time>::to_json(vpa::Json& json, absl::Time time) {
  json = absl::FormatTime("%E4Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

#pragma once

#include <string>
#include <utility>

#include "kube/value.h"

namespace vpa::recommender {

// Valid until the next call.
inline kube::Value Json(std::string text) {
  static std::string kept;
  static kube::Document document;
  kept = std::move(text);
  return document.Parse(kube::Encoding::kJson, kept).value();
}

}  // namespace vpa::recommender

// A VPA's status.conditions.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/time/time.h"
#include "base/interned.h"
#include "base/json_writer.h"
#include "histogram/instant.h"
#include "kube/value.h"

namespace vpa::recommender {

// One per type, sorted by type. Conditions that others set pass through untouched.
class Conditions {
 public:
  // Keeps lastTransitionTime unless the condition is new or its status flips.
  void Set(std::string_view type, bool status, std::string_view reason, std::string_view message,
           absl::Time now);
  void Remove(std::string_view type);
  bool IsTrue(std::string_view type) const;
  bool HasReason(std::string_view type, std::string_view reason) const;

  // Adds one element of the stored list.
  void Read(kube::Value condition);
  // Writes the field, unless there are none.
  void Write(JsonWriter& json) const;

  friend bool operator==(const Conditions&, const Conditions&) = default;

 private:
  using Texts = std::array<std::string_view, 4>;  // type, status, reason, message

  struct Condition {
    Interned packed;  // the texts, NUL between
    Instant since;
    int64_t observed_generation = 0;

    Texts texts() const;
    std::string_view type() const { return texts()[0]; }
    bool Is(std::string_view type) const {
      const std::string_view text = packed;
      return text.size() > type.size() && text[type.size()] == '\0' && text.starts_with(type);
    }
    friend bool operator==(const Condition&, const Condition&) = default;
  };

  const Condition* Find(std::string_view type) const;
  void Put(const Texts& texts, Instant since, int64_t observed_generation);

  absl::InlinedVector<Condition, 1> list_;
};

}  // namespace vpa::recommender

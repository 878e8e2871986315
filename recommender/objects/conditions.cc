#include "recommender/objects/conditions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace vpa::recommender {
namespace {

constexpr std::array<std::string_view, 4> kKeys = {"type", "status", "reason", "message"};
constexpr std::string_view kNul("\0", 1);

}  // namespace

Conditions::Texts Conditions::Condition::texts() const {
  Texts texts;
  std::string_view rest = packed;
  for (size_t i = 0; i + 1 < texts.size(); ++i) {
    texts[i] = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(texts[i].size() + 1);
  }
  texts.back() = rest;
  return texts;
}

void Conditions::Set(std::string_view type, bool status, std::string_view reason,
                     std::string_view message, absl::Time now) {
  const Texts texts = {type, status ? "True" : "False", reason, message};
  const Condition* old = Find(type);
  if (old != nullptr && old->texts() == texts && old->observed_generation == 0) return;
  const bool flips = old == nullptr || old->texts()[1] != texts[1];
  Put(texts, flips ? std::chrono::floor<std::chrono::seconds>(ToInstant(now)) : old->since, 0);
}

void Conditions::Remove(std::string_view type) {
  if (const Condition* condition = Find(type)) list_.erase(condition);
}

bool Conditions::IsTrue(std::string_view type) const {
  const Condition* condition = Find(type);
  return condition != nullptr && condition->texts()[1] == "True";
}

bool Conditions::HasReason(std::string_view type, std::string_view reason) const {
  const Condition* condition = Find(type);
  return condition != nullptr && condition->texts()[2] == reason;
}

void Conditions::Read(kube::Value condition) {
  Texts texts;
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = condition.Get(kKeys[i]).String();
  Put(texts, ToInstant(condition.Get("lastTransitionTime").Time().value_or(absl::InfinitePast())),
      condition.Get("observedGeneration").Int());
}

void Conditions::Write(JsonWriter& json) const {
  if (list_.empty()) return;
  json.Key("conditions").BeginArray();
  for (const Condition& condition : list_) {
    json.BeginObject();
    const Texts texts = condition.texts();
    for (size_t i = 0; i < texts.size(); ++i) {
      if (i < 2 || !texts[i].empty()) json.Key(kKeys[i]).String(texts[i]);
    }
    if (condition.since != kNever) json.Key("lastTransitionTime").Time(ToTime(condition.since));
    if (condition.observed_generation != 0) {
      json.Key("observedGeneration").Int(condition.observed_generation);
    }
    json.EndObject();
  }
  json.EndArray();
}

const Conditions::Condition* Conditions::Find(std::string_view type) const {
  const auto* const found =
      std::ranges::find_if(list_, [&](const Condition& one) { return one.Is(type); });
  return found == list_.end() ? nullptr : found;
}

void Conditions::Put(const Texts& texts, Instant since, int64_t observed_generation) {
  // Not StrJoin, which hands an absent text's null pointer to memcpy.
  const auto& [type, status, reason, message] = texts;
  Condition condition = {Interned(absl::StrCat(type, kNul, status, kNul, reason, kNul, message)),
                         since, observed_generation};
  Remove(condition.type());
  const auto* const place = std::ranges::lower_bound(list_, condition.type(), {}, &Condition::type);
  list_.insert(place, std::move(condition));
}

}  // namespace vpa::recommender

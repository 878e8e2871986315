// Keeps every object of one kind as a value, by namespace.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "kube/feed.h"
#include "kube/object_meta.h"

namespace vpa::recommender {

// `T` has a static Read(kube::Value).
template <typename T>
class NamespacedStore : public kube::Store {
 public:
  using Objects = std::map<std::string, T, std::less<>>;  // by name

  const Objects& In(std::string_view ns) const {
    static const Objects kNone;
    const auto found = by_namespace_.find(ns);
    return found != by_namespace_.end() ? found->second : kNone;
  }

  void BeginList() override {
    for (const auto& [ns, objects] : by_namespace_) {
      for (const auto& entry : objects) unlisted_.emplace(ns, entry.first);
    }
  }
  void EndList() override {
    for (const auto& [ns, name] : std::exchange(unlisted_, {})) Erase(ns, name);
  }
  // An object that cannot be read stays as it was.
  absl::Status Upsert(kube::Value object) override {
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
    const std::pair<std::string, std::string> key(meta.ns, meta.name);
    unlisted_.erase(key);
    T read = T::Read(object);
    if (object.status().ok()) by_namespace_[key.first][key.second] = std::move(read);
    return object.status();
  }
  absl::Status Remove(kube::Value object) override {
    const kube::ObjectMeta meta = kube::ObjectMeta::Of(object);
    Erase(meta.ns, std::string(meta.name));
    return object.status();
  }

 private:
  void Erase(std::string_view ns, const std::string& name) {
    const auto found = by_namespace_.find(ns);
    if (found == by_namespace_.end()) return;
    found->second.erase(name);
    if (found->second.empty()) by_namespace_.erase(found);
  }

  std::map<std::string, Objects, std::less<>> by_namespace_;
  std::set<std::pair<std::string, std::string>> unlisted_;  // so far, by the list under way
};

}  // namespace vpa::recommender

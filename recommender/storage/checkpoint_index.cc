#include "recommender/storage/checkpoint_index.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace vpa::recommender {

std::string CheckpointRecord::Name(std::string_view vpa) const {
  return unusual_name.empty() ? absl::StrCat(vpa, "-", container) : unusual_name;
}

CheckpointIndex::Records* CheckpointIndex::Of(std::string_view ns, std::string_view vpa) {
  const auto by_vpa = by_namespace_.find(ns);
  if (by_vpa == by_namespace_.end()) return nullptr;
  const auto records = by_vpa->second.find(vpa);
  return records == by_vpa->second.end() ? nullptr : &records->second;
}

CheckpointRecord* CheckpointIndex::Find(std::string_view ns, std::string_view vpa,
                                        std::string_view name) {
  Records* records = Of(ns, vpa);
  if (records == nullptr) return nullptr;
  const auto found = std::ranges::find_if(
      *records, [&](const CheckpointRecord& record) { return record.Name(vpa) == name; });
  return found == records->end() ? nullptr : &*found;
}

CheckpointRecord& CheckpointIndex::Add(std::string_view ns, std::string_view vpa,
                                       std::string_view container, std::string_view name) {
  CheckpointRecord& record = by_namespace_[ns][vpa].emplace_back(std::string(container));
  if (record.Name(vpa) != name) record.unusual_name = name;
  return record;
}

void CheckpointIndex::Erase(std::string_view ns, std::string_view vpa, std::string_view name) {
  Records* records = Of(ns, vpa);
  if (records == nullptr) return;
  std::erase_if(*records, [&](const CheckpointRecord& record) { return record.Name(vpa) == name; });
  if (!records->empty()) return;
  const auto by_vpa = by_namespace_.find(ns);
  by_vpa->second.erase(vpa);
  if (by_vpa->second.empty()) by_namespace_.erase(by_vpa);
}

void CheckpointIndex::Sweep(
    absl::FunctionRef<bool(std::string_view, std::string_view, CheckpointRecord&)> visit) {
  absl::erase_if(by_namespace_, [&](auto& ns) {
    absl::erase_if(ns.second, [&](auto& vpa) {
      std::erase_if(vpa.second,
                    [&](CheckpointRecord& record) { return visit(ns.first, vpa.first, record); });
      return vpa.second.empty();
    });
    return ns.second.empty();
  });
}

}  // namespace vpa::recommender

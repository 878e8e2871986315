#include "capacity/resources.h"

#include <algorithm>

namespace vpa::capacity {
namespace {

int64_t& Slot(Resources& resources, std::string_view name) {
  if (name == "cpu") return resources.cpu;
  if (name == "memory") return resources.memory;
  if (name == "pods") return resources.pods;
  for (auto& [other, amount] : resources.others) {
    if (other == name) return amount;
  }
  return resources.others.emplace_back(name, 0).second;
}

}  // namespace

Resources Resources::Read(kube::Value parent, int number, std::string_view name) {
  Resources result;
  parent.ForEachField([&](const kube::Field& field) {
    if (!field.Is(number, name)) return;
    field.ForEachEntry(
        [&](std::string_view key, kube::Value amount) { result.Set(key, amount.ToQuantity()); });
  });
  return result;
}

int64_t Resources::Get(std::string_view name) const {
  if (name == "cpu") return cpu;
  if (name == "memory") return memory;
  if (name == "pods") return pods;
  for (const auto& [other, amount] : others) {
    if (other == name) return amount;
  }
  return 0;
}

void Resources::Set(std::string_view name, const kube::Quantity& quantity) {
  Slot(*this, name) =
      std::clamp<int64_t>(name == "cpu" ? quantity.Milli() : quantity.Units(), 0, kMaxAmount);
}

void Resources::Add(const Resources& more, int times) {
  // Only absurd input saturates, and then nothing fits.
  const auto add = [times](int64_t& sum, int64_t amount) {
    constexpr int64_t kMaxSum = int64_t{1} << 61;
    sum = std::clamp(sum + times * amount, -kMaxSum, kMaxSum);
  };
  add(cpu, more.cpu);
  add(memory, more.memory);
  add(pods, more.pods);
  for (const auto& [name, amount] : more.others) add(Slot(*this, name), amount);
}

void Resources::RaiseTo(const Resources& least) {
  cpu = std::max(cpu, least.cpu);
  memory = std::max(memory, least.memory);
  pods = std::max(pods, least.pods);
  for (const auto& [name, amount] : least.others) {
    int64_t& own = Slot(*this, name);
    own = std::max(own, amount);
  }
}

std::string_view Resources::ShortIn(const Resources& free) const {
  if (cpu > 0 && cpu > free.cpu) return "cpu";
  if (memory > 0 && memory > free.memory) return "memory";
  if (pods > 0 && pods > free.pods) return "pods";
  for (const auto& [name, amount] : others) {
    if (amount > 0 && amount > free.Get(name)) return name;
  }
  return {};
}

}  // namespace vpa::capacity

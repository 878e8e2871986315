#include "base/interned.h"

#include <mutex>
#include <new>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/log/check.h"

namespace vpa {

struct Interned::Table {
  static Table& Get() {
    static absl::NoDestructor<Table> table;
    return *table;
  }

  static std::string_view TextOf(const Entry* entry) { return entry->text(); }
  static std::string_view TextOf(std::string_view text) { return text; }
  struct Hash {
    using is_transparent = void;
    size_t operator()(const auto& a) const { return absl::HashOf(TextOf(a)); }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return TextOf(a) == TextOf(b); }
  };

  std::mutex mutex;
  absl::flat_hash_set<Entry*, Hash, Equal> entries;
};

Interned::Interned(std::string_view text) {
  if (text.empty()) return;
  CHECK_LE(text.size(), UINT32_MAX);
  Table& table = Table::Get();
  const std::lock_guard lock(table.mutex);
  entry_ = *table.entries.lazy_emplace(text, [&](const auto& add) {
    void* const memory = operator new(sizeof(Entry) + text.size());
    text.copy(static_cast<char*>(memory) + sizeof(Entry), text.size());
    add(new (memory) Entry{0, static_cast<uint32_t>(text.size())});
  });
  entry_->users.fetch_add(1, std::memory_order_relaxed);
}

void Interned::Release() {
  for (uint32_t users = entry_->users.load(); users > 1;) {
    if (entry_->users.compare_exchange_weak(users, users - 1)) return;
  }
  // The last user leaves under the lock, or another thread could find the entry as it is freed.
  Table& table = Table::Get();
  const std::lock_guard lock(table.mutex);
  if (entry_->users.fetch_sub(1) > 1) return;
  table.entries.erase(entry_);
  operator delete(entry_);
}

size_t Interned::Count() {
  Table& table = Table::Get();
  const std::lock_guard lock(table.mutex);
  return table.entries.size();
}

}  // namespace vpa

// Text that many records repeat, such as a namespace or a kind, stored once.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/container/hash_container_defaults.h"

namespace vpa {

// An immutable string the size of a pointer. Equal ones share their bytes, which are freed with the
// last of them. Making one costs a look-up under a lock; copying and comparing cost neither.
class Interned {
 public:
  // So that a hash table of these is searched by any text.
  using absl_container_hash = absl::DefaultHashContainerHash<std::string_view>;
  using absl_container_eq = absl::DefaultHashContainerEq<std::string_view>;

  Interned() = default;  // empty
  explicit Interned(std::string_view text);
  Interned(const Interned& other) : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->users.fetch_add(1, std::memory_order_relaxed);
  }
  Interned(Interned&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Interned& operator=(Interned other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Interned() {
    if (entry_ != nullptr) Release();
  }

  // Valid while any equal one exists.
  std::string_view view() const { return entry_ != nullptr ? entry_->text() : ""; }
  // NOLINTNEXTLINE(google-explicit-constructor): as std::string converts
  operator std::string_view() const { return view(); }
  bool empty() const { return entry_ == nullptr; }

  friend bool operator==(const Interned& a, const Interned& b) { return a.entry_ == b.entry_; }
  friend bool operator==(const Interned& a, std::string_view b) { return a.view() == b; }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Interned& self) {
    sink.Append(self.view());
  }

  // How many distinct texts are stored.
  static size_t Count();

 private:
  // The text follows it in memory.
  struct Entry {
    std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }

    std::atomic<uint32_t> users;
    uint32_t size;
  };
  struct Table;

  void Release();

  Entry* entry_ = nullptr;
};

}  // namespace vpa

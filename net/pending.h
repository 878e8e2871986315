// Handles for work that calls back later.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

namespace vpa::net {

// The state behind a Pending, for those who implement one. The handle is usually its only owner,
// and any callback may destroy the handle, so an operation that has more to do after a callback
// holds shared_from_this() across it and then checks active().
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  bool active() const { return active_; }

  void Cancel() {
    if (std::exchange(active_, false)) OnCancel();
  }

 protected:
  // Ends the operation with its last callback, which may destroy it.
  template <typename Callback, typename... Args>
  void Finish(Callback& callback, Args&&... args) {
    if (std::exchange(active_, false)) std::exchange(callback, {})(std::forward<Args>(args)...);
  }

 private:
  // For what destruction alone does not undo.
  virtual void OnCancel() {}

  bool active_ = true;
};

// Something that will call back later: a timer or a request. Destroying or overwriting the handle
// cancels it, and its callbacks never run afterwards. That is allowed anywhere on the loop's
// thread, including inside those callbacks. A handle must not outlive its loop.
class [[nodiscard]] Pending {
 public:
  Pending() = default;  // nothing
  explicit Pending(std::shared_ptr<Operation> operation) : operation_(std::move(operation)) {}
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending&& other) noexcept {
    const Pending replaced(std::exchange(operation_, std::move(other.operation_)));
    return *this;
  }
  ~Pending() {
    if (operation_) operation_->Cancel();
  }

  // False once the last callback has begun, or if there never was one.
  bool active() const { return operation_ && operation_->active(); }

 private:
  std::shared_ptr<Operation> operation_;
};

// Callers that wait for the outcome of one shared piece of work.
class WaitList {
 public:
  using Callback = absl::AnyInvocable<void(const absl::Status&)>;

  Pending Add(Callback done) {
    auto waiter = std::make_shared<Waiter>();
    waiter->done = std::move(done);
    waiters_.push_back(waiter);
    return Pending(std::move(waiter));
  }

  // Calls back those who were waiting before the call, in order.
  void Notify(const absl::Status& status) {
    for (const std::weak_ptr<Waiter>& entry : std::exchange(waiters_, {})) {
      if (const std::shared_ptr<Waiter> waiter = entry.lock()) waiter->Notify(status);
    }
  }

 private:
  struct Waiter : Operation {
    void Notify(const absl::Status& status) { Finish(done, status); }
    Callback done;
  };

  std::vector<std::weak_ptr<Waiter>> waiters_;
};

}  // namespace vpa::net

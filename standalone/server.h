// The recommender with no Kubernetes: callers declare workloads and send their usage, and history
// is kept in files.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "api/backend.h"
#include "model/options.h"
#include "net/event_loop.h"
#include "policy/settings.h"
#include "standalone/state_dir.h"

namespace vpa::standalone {

// It belongs to the loop's thread, and must outlive the loop's last Run.
class Server : public api::Backend {
 public:
  static constexpr size_t kMaxWorkloads = 100'000;
  static constexpr size_t kMaxPods = 500'000;

  struct Options {
    std::string state_dir;
    engine::Options engine;
    absl::Duration interval = absl::Minutes(1);
    absl::Duration checkpoint_interval = absl::Minutes(15);
    // Called once an interval, with whether every save has worked.
    std::function<void(bool)> loop_ended = [](bool) {};
  };

  // Loads the folder and starts serving through `listener`, which must outlive it.
  static absl::StatusOr<std::unique_ptr<Server>> Start(net::EventLoop& loop, Options options,
                                                       api::Listener& listener);
  ~Server() override;

  // Stops serving, and saves what is unsaved.
  void Shutdown(StateDir::Done done);
  size_t unreadable_files() const { return foreign_files_.size(); }

  absl::StatusOr<api::WorkloadView> Find(const api::Name& name) const override;
  void Ingest(const api::Batch& batch, api::Receipt receipt, Done done) override;
  void EndIngest(Done done) override;

 private:
  struct Entry;

  Server(net::EventLoop& loop, Options options, api::Listener& listener);
  absl::Status Load(const std::string& file);
  std::optional<std::string> Encode(const std::string& file) const;

  Entry& Add(std::unique_ptr<Entry> entry);
  // Null if there is none.
  Entry* Lookup(const api::Name& name) const;
  absl::StatusOr<Entry*> Declare(const api::Name& name, const api::Tuning& tuning);
  // Null if the item was counted before its pod was forgotten.
  absl::StatusOr<engine::Pod*> PodFor(Entry& entry, const api::Batch::Item& item);
  // False if it would be one too many. Otherwise the caller must observe it.
  bool AdmitContainer(const Entry& entry, const std::string& container);
  void MakeRoom(Entry& entry);
  void Delete(Entry& entry);
  // Tells the listener of a change. Returns whether a crash now would lose more than CPU samples.
  bool Publish(Entry& entry);
  void EndLoop();
  absl::Time Now() const { return loop_.clock().WallTime(); }

  net::EventLoop& loop_;
  const Options options_;
  api::Listener& listener_;
  absl::flat_hash_map<api::Name, std::unique_ptr<Entry>> entries_;
  absl::flat_hash_map<std::string, Entry*> by_file_;
  absl::flat_hash_set<std::string> foreign_files_;  // never written to
  // Of deleted workloads, at least until the files are gone from the disk.
  absl::flat_hash_map<api::Name, std::string> deleted_files_;
  size_t pods_ = 0;
  bool made_room_ = false;                     // in all workloads, for the present batch
  absl::flat_hash_set<const Entry*> no_room_;  // full, for the present batch
  // The containers of workloads that may be near their limit, for the present batch.
  absl::flat_hash_map<const Entry*, absl::flat_hash_set<std::string>> containers_;
  uint32_t next_slot_ = 0;
  std::unique_ptr<StateDir> dir_;
  net::Pending timer_;
};

}  // namespace vpa::standalone

#include "standalone/server.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "api/input.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"
#include "standalone/state_file.h"

namespace vpa::standalone {
namespace {

// At a limit on pods, one whose last sample is this old has ended.
constexpr absl::Duration kEndedAfter = absl::Minutes(5);
constexpr absl::Duration kKeepForgotten = absl::Hours(1);
constexpr size_t kMaxFileBytes = size_t{256} << 20;

absl::Status Undeclared(const api::Name& name) {
  return absl::NotFoundError(absl::StrCat("there is no workload ", Quoted(name.name),
                                          " in namespace ", Quoted(name.ns),
                                          "; declare it through Ingest"));
}

absl::Status Full(size_t limit, std::string_view what) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the limit of ", limit, " ", what, " is reached"));
}

StateDir::Done Answer(api::Backend::Done done, api::Receipt receipt) {
  return [done = std::move(done), receipt = std::move(receipt)](const absl::Status& saved) mutable {
    if (saved.ok()) return done(std::move(receipt));
    done(absl::UnavailableError(
        absl::StrCat("the data was taken in, but is not on disk yet: ", saved.message())));
  };
}

}  // namespace

struct Server::Entry {
  Entry(api::Name own_name, std::string own_file, const engine::Options& options)
      : name(std::move(own_name)), file(std::move(own_file)), workload(options) {}

  void Configure(const api::Tuning& own, const engine::Options& options) {
    tuning = own;
    workload.Configure(SettingsOf(tuning, options.model.memory));
  }

  const api::Name name;
  const std::string file;
  api::Tuning tuning;
  engine::Workload workload;
  ForgottenPods forgotten;
  absl::Time made_room_at;
  std::optional<size_t> published;  // a hash of the values
};

Server::Server(net::EventLoop& loop, Options options, api::Listener& listener)
    : loop_(loop), options_(std::move(options)), listener_(listener) {}

Server::~Server() { listener_.SetBackend(nullptr); }

absl::StatusOr<std::unique_ptr<Server>> Server::Start(net::EventLoop& loop, Options options,
                                                      api::Listener& listener) {
  std::unique_ptr<Server> self(new Server(loop, std::move(options), listener));
  const auto source = [own = self.get()](const std::string& file) { return own->Encode(file); };
  ASSIGN_OR_RETURN(self->dir_, StateDir::Open(loop, self->options_.state_dir, source));
  ASSIGN_OR_RETURN(const std::vector<std::string> files, self->dir_->List());
  for (const std::string& file : files) {
    const absl::Status status = self->Load(file);
    if (status.ok()) continue;
    self->foreign_files_.insert(file);
    LOG(WARNING) << "Left " << Printable(self->dir_->PathOf(file))
                 << " as it is, without loading it: " << status.message();
  }
  LOG(INFO) << "Loaded " << self->entries_.size() << " workloads from " << self->options_.state_dir;
  self->EndLoop();
  listener.SetBackend(self.get());
  return self;
}

void Server::Shutdown(StateDir::Done done) {
  listener_.SetBackend(nullptr);
  timer_ = {};
  dir_->SaveAll(std::move(done));
}

absl::Status Server::Load(const std::string& file) {
  const std::string path = dir_->PathOf(file);
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    return absl::InvalidArgumentError("it is not a regular file");
  }
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
  ASSIGN_OR_RETURN(StoredWorkload stored, DecodeWorkload(text));
  if (const Entry* twin = Lookup(stored.name)) {
    return absl::AlreadyExistsError(
        absl::StrCat(Printable(twin->file), " has the same workload; delete one of the two"));
  }
  auto entry = std::make_unique<Entry>(stored.name, file, options_.engine);
  entry->Configure(stored.tuning, options_.engine);
  entry->forgotten = std::move(stored.forgotten);
  entry->made_room_at = Now();
  RETURN_IF_ERROR(Restore(std::move(stored), entry->workload, Now()));
  Add(std::move(entry));
  return absl::OkStatus();
}

std::optional<std::string> Server::Encode(const std::string& file) const {
  const auto found = by_file_.find(file);
  if (found == by_file_.end()) return std::nullopt;
  Entry& entry = *found->second;
  // The folder retries a save that fails.
  for (const auto& history : entry.workload.histories()) entry.workload.BeginSave(*history);
  return EncodeWorkload(entry.name, entry.tuning, entry.workload, Now(), entry.forgotten);
}

Server::Entry& Server::Add(std::unique_ptr<Entry> entry) {
  entry->workload.ScheduleSaves(options_.checkpoint_interval, options_.interval, next_slot_++);
  by_file_[entry->file] = entry.get();
  return *entries_.emplace(entry->name, std::move(entry)).first->second;
}

Server::Entry* Server::Lookup(const api::Name& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : found->second.get();
}

absl::StatusOr<api::WorkloadView> Server::Find(const api::Name& name) const {
  const Entry* entry = Lookup(name);
  if (entry == nullptr) return Undeclared(name);
  return api::WorkloadView{&entry->workload, static_cast<int>(entry->workload.CountSampledPods())};
}

absl::StatusOr<Server::Entry*> Server::Declare(const api::Name& name, const api::Tuning& tuning) {
  Entry* entry = Lookup(name);
  if (entry == nullptr) {
    if (entries_.size() >= kMaxWorkloads) return Full(kMaxWorkloads, "workloads");
    // A file that is still to be deleted is replaced, or a crash could leave the workload two.
    auto deleted = deleted_files_.extract(name);
    std::string file = deleted ? std::move(deleted.mapped()) : FileName(name, 0);
    for (int attempt = 1; foreign_files_.contains(file) || by_file_.contains(file); ++attempt) {
      file = FileName(name, attempt);
    }
    entry = &Add(std::make_unique<Entry>(name, std::move(file), options_.engine));
  }
  entry->Configure(tuning, options_.engine);
  return entry;
}

absl::StatusOr<engine::Pod*> Server::PodFor(Entry& entry, const api::Batch::Item& item) {
  engine::Workload& workload = entry.workload;
  const bool is_new = !workload.HasSampledPod(item.pod);
  if (is_new) {
    // Kills may follow all the samples, and the history knows a recent one again.
    const auto known = entry.forgotten.find(model::KeyOf(item.pod));
    if (known != entry.forgotten.end() && !item.is_kill && *item.time <= known->second)
      return nullptr;
    if (workload.CountSampledPods() >= api::kMaxPodsPerWorkload) MakeRoom(entry);
    if (pods_ >= kMaxPods && !std::exchange(made_room_, true)) {
      for (const auto& [name, other] : entries_) MakeRoom(*other);
    }
    if (workload.CountSampledPods() >= api::kMaxPodsPerWorkload) {
      return Full(api::kMaxPodsPerWorkload, "pods for a workload");
    }
    if (pods_ >= kMaxPods) return Full(kMaxPods, "pods");
  }
  if (!AdmitContainer(entry, item.container)) {
    return Full(api::kMaxContainers, "containers for a workload");
  }
  if (is_new) ++pods_;
  return &workload.Observe(item.pod, item.container);
}

// Sidecars count even while they have no history: the file lists them under their pods, and other
// settings would give them one.
bool Server::AdmitContainer(const Entry& entry, const std::string& container) {
  const engine::Workload& workload = entry.workload;
  if (workload.Find(container) != nullptr ||
      workload.histories().size() + entry.tuning.sidecars.size() < api::kMaxContainers) {
    return true;
  }
  const auto [found, is_first] = containers_.try_emplace(&entry);
  absl::flat_hash_set<std::string>& names = found->second;
  if (is_first) {
    for (const auto& history : workload.histories()) names.insert(history->name());
    workload.ForEachSampledPod([&](const engine::Pod& pod) {
      names.insert(pod.containers->names.begin(), pod.containers->names.end());
    });
  }
  if (names.size() < api::kMaxContainers) names.insert(container);
  return names.contains(container);
}

// A back-fill brings days of short-lived pods before the first would be forgotten for its silence.
void Server::MakeRoom(Entry& entry) {
  // A full workload takes no new pod, so the next item of the batch would find no room either.
  if (no_room_.contains(&entry)) return;
  const size_t before = entry.workload.CountSampledPods();
  const absl::Time now = Now();
  entry.workload.ForgetSampledPodsIf([&](const engine::Pod& pod) {
    const absl::Time last = ToTime(pod.last_heard());
    if (now - last < kEndedAfter || entry.forgotten.size() >= kMaxForgottenPods) return false;
    absl::Time& known = entry.forgotten[model::KeyOf(pod.name())];
    known = std::max(known, last);
    return true;
  });
  if (entry.workload.CountSampledPods() == before) {
    if (before >= api::kMaxPodsPerWorkload) no_room_.insert(&entry);
    return;
  }
  pods_ -= before - entry.workload.CountSampledPods();
  entry.made_room_at = now;
  dir_->Mark(entry.file);
}

void Server::Delete(Entry& entry) {
  pods_ -= entry.workload.CountSampledPods();
  by_file_.erase(entry.file);
  deleted_files_[entry.name] = entry.file;
  listener_.Removed(entry.name);
  entries_.erase(entries_.find(entry.name));
}

void Server::Ingest(const api::Batch& batch, api::Receipt receipt, Done done) {
  const absl::Time now = Now();
  made_room_ = false;
  no_room_.clear();
  containers_.clear();
  // With whether the answer must wait for the disk.
  absl::flat_hash_map<Entry*, bool> touched;
  for (const auto& [name, tuning] : batch.workloads) {
    const absl::StatusOr<Entry*> entry = Declare({batch.ns, name}, tuning);
    Count(name, entry.status(), receipt);
    if (entry.ok()) touched[*entry] = true;
  }
  for (const api::Batch::Item& item : batch.observations) {
    const api::Name name = {batch.ns, item.workload};
    Entry* const entry = Lookup(name);
    const absl::StatusOr<engine::Pod*> pod =
        entry != nullptr ? PodFor(*entry, item) : Undeclared(name);
    if (!pod.ok()) {
      Count(item, pod.status(), receipt);
      continue;
    }
    if (*pod == nullptr) {
      Count(item, model::Outcome::kRepeated, receipt);
      if (batch.sync) touched[entry] = true;
      continue;
    }
    if (item.size && !item.is_kill) (*pod)->SetSize(item.container, *item.size);
    Count(item,
          item.is_kill ? (*pod)->AddKill(item.container, KillOf(item), now)
                       : (*pod)->AddSample(item.container, *item.time, ObservationOf(item), now),
          receipt);
    touched[entry] |= item.is_kill || batch.sync;
  }
  std::vector<std::string> awaited;
  for (const std::string& deletion : batch.deletions) {
    const api::Name name = {batch.ns, deletion};
    Entry* const entry = Lookup(name);
    ++(entry != nullptr ? receipt.accepted : receipt.repeated);
    if (entry != nullptr) {
      touched.erase(entry);
      Delete(*entry);
    }
    // A repeated deletion waits too, since the first may not have reached the disk.
    const auto deleted = deleted_files_.find(name);
    if (deleted != deleted_files_.end()) awaited.push_back(deleted->second);
  }
  std::vector<std::string> urgent;
  for (const auto& [entry, wait] : touched) {
    dir_->Mark(entry->file);
    if (Publish(*entry) || wait) (wait ? awaited : urgent).push_back(entry->file);
  }
  dir_->Save(std::move(awaited), Answer(std::move(done), std::move(receipt)));
  dir_->Save(std::move(urgent));
}

void Server::EndIngest(Done done) { dir_->SaveAll(Answer(std::move(done), {})); }

bool Server::Publish(Entry& entry) {
  const std::optional<engine::Advice> advice = entry.workload.UpdateAdvice();
  if (!advice) return false;
  size_t hash = absl::HashOf(advice->policy);
  for (const engine::ContainerAdvice& container : advice->containers) {
    for (const auto& own : container.resources) {
      if (!own) continue;
      hash = absl::HashOf(hash, container.name, own->uncapped_target.Milli(), own->lower.Milli(),
                          own->target.Milli(), own->upper.Milli());
    }
  }
  if (std::exchange(entry.published, hash) != hash) listener_.Changed(entry.name);
  return std::ranges::any_of(entry.workload.histories(), [&](const auto& history) {
    return entry.workload.NeedOf(*history) == engine::Workload::SaveNeed::kUrgent;
  });
}

void Server::EndLoop() {
  const absl::Time now = Now();
  pods_ = 0;
  for (const auto& [name, entry] : entries_) {
    engine::Workload& workload = entry->workload;
    const size_t pods_before = workload.CountSampledPods();
    if (now - entry->made_room_at > kKeepForgotten) entry->forgotten = {};
    const bool expired = !workload.Tick(now).empty();
    pods_ += workload.CountSampledPods();
    const bool urgent = Publish(*entry);
    if (workload.CountSampledPods() < pods_before || expired || urgent) dir_->Mark(entry->file);
    if (urgent || workload.tick_made_saves_due()) dir_->SaveIfMarked(entry->file);
  }
  absl::erase_if(deleted_files_, [&](const auto& entry) { return !dir_->IsSaving(entry.second); });
  options_.loop_ended(dir_->problem().ok());
  dir_->RetryFailed();
  timer_ = loop_.After(options_.interval, [this] { EndLoop(); });
}

}  // namespace vpa::standalone

#include "standalone/server.h"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/hash/hash.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "api/input.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"
#include "checkpoint/format.h"
#include "model/pod.h"
#include "policy/recommend.h"
#include "standalone/state_file.h"

namespace vpa::standalone {
namespace {

constexpr size_t kMaxFileBytes = size_t{256} << 20;
// Nobody tells us when a pod ends, so it is forgotten after this much silence.
constexpr absl::Duration kPodSilence = absl::Hours(1);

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

struct Server::Replica : model::Pod {
  using model::Pod::Pod;

  std::vector<std::string> containers;
  net::SteadyTime heard;
};

struct Server::Entry {
  Entry(api::Name own_name, std::string own_file, const model::Options& model_options)
      : name(std::move(own_name)), file(std::move(own_file)), workload(model_options) {}

  const api::Name name;
  const std::string file;
  uint32_t slot = 0;
  api::Tuning tuning;
  policy::Settings settings;
  policy::Options options;
  model::Workload workload;
  absl::btree_map<std::string, std::unique_ptr<Replica>> pods;
  std::optional<size_t> published;  // a hash of the values
};

Server::Server(net::EventLoop& loop, Options options, api::Listener& listener)
    : loop_(loop),
      options_(std::move(options)),
      listener_(listener),
      schedule_(options_.checkpoint_interval, options_.interval) {}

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
  if (const Entry* twin = Lookup(stored.declaration.name)) {
    return absl::AlreadyExistsError(
        absl::StrCat(Printable(twin->file), " has the same workload; delete one of the two"));
  }
  for (const auto& [container, snapshot] : stored.histories) {
    RETURN_IF_ERROR(
        checkpoint::CheckDates(snapshot, options_.model, options_.model.memory, absl::Now()));
  }
  Entry& entry = Add(stored.declaration.name, file);
  Tune(entry, stored.declaration.tuning);
  for (auto& [container, snapshot] : stored.histories) {
    entry.workload.FindOrAdd(container).Absorb(std::move(snapshot), model::Source::kSamePods);
  }
  // Their windows go on, so that what is sent again after a crash counts once.
  for (const auto& [pod, containers] : stored.declaration.pods) {
    for (const std::string& container : containers) ReplicaFor(entry, pod, container).IgnoreError();
  }
  Publish(entry);
  for (const auto& history : entry.workload.histories()) checkpoint::NoteSave(*history);
  return absl::OkStatus();
}

std::optional<std::string> Server::Encode(const std::string& file) const {
  const auto found = by_file_.find(file);
  if (found == by_file_.end()) return std::nullopt;
  const Entry& entry = *found->second;
  Declaration declaration = {entry.name, entry.tuning};
  for (const auto& [name, pod] : entry.pods) declaration.pods.push_back({name, pod->containers});
  for (const auto& history : entry.workload.histories()) checkpoint::NoteSave(*history);
  return EncodeWorkload(declaration, entry.workload, absl::Now());
}

Server::Entry& Server::Add(const api::Name& name, std::string file) {
  Entry& entry = *(entries_[name] = std::make_unique<Entry>(name, std::move(file), options_.model));
  entry.slot = next_slot_++;
  by_file_[entry.file] = &entry;
  return entry;
}

Server::Entry* Server::Lookup(const api::Name& name) const {
  const auto found = entries_.find(name);
  return found == entries_.end() ? nullptr : found->second.get();
}

absl::StatusOr<api::Subject> Server::Find(const api::Name& name) const {
  const Entry* entry = Lookup(name);
  if (entry == nullptr) return Undeclared(name);
  return api::Subject{&entry->workload, &entry->settings, &entry->options,
                      static_cast<int>(entry->pods.size())};
}

absl::StatusOr<Server::Entry*> Server::Declare(const api::Name& name, const api::Tuning& tuning) {
  Entry* entry = Lookup(name);
  if (entry == nullptr) {
    if (entries_.size() >= kMaxWorkloads) return Full(kMaxWorkloads, "workloads");
    std::string file = FileName(name, 0);
    for (int attempt = 1; foreign_files_.contains(file) || by_file_.contains(file); ++attempt) {
      file = FileName(name, attempt);
    }
    entry = &Add(name, std::move(file));
  }
  Tune(*entry, tuning);
  return entry;
}

void Server::Tune(Entry& entry, const api::Tuning& tuning) {
  entry.tuning = tuning;
  entry.settings = {};
  entry.options = options_.policy;
  Apply(tuning, entry.settings, entry.options);
  policy::Prepare(entry.workload, entry.settings, entry.options);
  entry.workload.MarkChanged();
}

absl::StatusOr<Server::Replica*> Server::ReplicaFor(Entry& entry, const std::string& pod,
                                                    const std::string& container) {
  if (entry.workload.histories().size() >= api::kMaxContainers && !entry.workload.Find(container)) {
    return Full(api::kMaxContainers, "containers for a workload");
  }
  if (!entry.pods.contains(pod)) {
    if (entry.pods.size() >= api::kMaxPodsPerWorkload) {
      return Full(api::kMaxPodsPerWorkload, "pods for a workload");
    }
    if (pods_ >= kMaxPods) return Full(kMaxPods, "pods");
    entry.pods[pod] = std::make_unique<Replica>(pod);
    ++pods_;
  }
  Replica& replica = *entry.pods[pod];
  replica.heard = loop_.Now();
  if (std::ranges::count(replica.containers, container) == 0) {
    replica.containers.push_back(container);
    replica.Join(entry.workload, replica.containers);
  }
  return &replica;
}

void Server::Delete(Entry& entry) {
  pods_ -= entry.pods.size();
  by_file_.erase(entry.file);
  listener_.Removed(entry.name);
  entries_.erase(entries_.find(entry.name));
}

void Server::Ingest(const api::Batch& batch, api::Receipt receipt, Done done) {
  const absl::Time now = absl::Now();
  // With whether the answer must wait for the disk.
  absl::flat_hash_map<Entry*, bool> touched;
  for (const auto& [name, tuning] : batch.workloads) {
    const absl::StatusOr<Entry*> entry = Declare({batch.ns, name}, tuning);
    Count(name, entry.status(), receipt);
    if (entry.ok()) touched[*entry] = true;
  }
  for (const api::Batch::Observation& item : batch.observations) {
    const api::Name name = {batch.ns, item.workload};
    Entry* const entry = Lookup(name);
    const absl::StatusOr<Replica*> pod =
        entry != nullptr ? ReplicaFor(*entry, item.pod, item.container) : Undeclared(name);
    if (!pod.ok()) {
      Count(item, pod.status(), receipt);
      continue;
    }
    Count(item,
          item.is_kill ? (*pod)->AddKill(item.container, KillOf(item), now)
                       : (*pod)->AddSample(item.container, *item.time, UsageOf(item), now),
          receipt);
    touched[entry] |= item.is_kill || batch.sync;
  }
  std::vector<std::string> awaited;
  for (const std::string& name : batch.deletions) {
    Entry* const entry = Lookup({batch.ns, name});
    ++(entry != nullptr ? receipt.accepted : receipt.repeated);
    if (entry == nullptr) continue;
    awaited.push_back(entry->file);
    touched.erase(entry);
    Delete(*entry);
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
  if (!entry.workload.TakeChanged()) return false;
  size_t hash = absl::HashOf(policy::PolicyOf(entry.settings, entry.options));
  for (const auto& [history, resources] :
       policy::Recommend(entry.workload, entry.settings, entry.options)) {
    model::History::Notes& notes = entry.workload.Find(history->name())->notes;
    for (const model::Resource resource : model::kResources) {
      const auto& own = resources[resource];
      if (!own) continue;
      notes.uncapped_target[resource] = policy::AmountOf(resource, own->uncapped_target);
      hash = absl::HashOf(hash, history->name(), notes.uncapped_target[resource],
                          own->lower.Milli(), own->target.Milli(), own->upper.Milli());
    }
  }
  if (std::exchange(entry.published, hash) != hash) listener_.Changed(entry.name);
  return std::ranges::any_of(entry.workload.histories(), [](const auto& history) {
    return checkpoint::NeedOf(*history) == checkpoint::Need::kUrgent;
  });
}

void Server::EndLoop() {
  const absl::Time now = absl::Now();
  const net::SteadyTime silent_since =
      loop_.Now() - absl::ToChronoNanoseconds(std::max(kPodSilence, options_.interval));
  for (const auto& [name, entry] : entries_) {
    const size_t gone = absl::erase_if(
        entry->pods, [&](const auto& pod) { return pod.second->heard < silent_since; });
    pods_ -= gone;
    const bool expired = !entry->workload.EndLoop(now).empty();
    const bool urgent = Publish(*entry);
    if (gone > 0 || expired || urgent) dir_->Mark(entry->file);
    if (urgent || schedule_.LoopsUntilDue(entry->slot, loops_) == 0)
      dir_->SaveIfMarked(entry->file);
  }
  ++loops_;
  options_.loop_ended(dir_->problem().ok());
  dir_->RetryFailed();
  timer_ = loop_.After(options_.interval, [this] { EndLoop(); });
}

}  // namespace vpa::standalone

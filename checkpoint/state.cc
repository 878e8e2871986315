#include "checkpoint/state.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/types/span.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "kube/value.h"
#include "model/history.h"

namespace vpa::checkpoint {
namespace {

// More than an annotation can hold, and than the standalone server writes.
constexpr size_t kMaxStateBytes = size_t{1} << 20;
constexpr size_t kMaxLearnerBytes = size_t{16} << 10;

// Rounded up, so that a sample seen again after a restart is not taken for a later one. 0 is never.
int64_t ToSeconds(Instant time) {
  if (time == kNever) return 0;
  return std::chrono::ceil<std::chrono::seconds>(time).time_since_epoch().count();
}

Instant FromSeconds(int64_t seconds) {
  return seconds == 0 ? kNever : ToInstant(absl::FromUnixSeconds(seconds));
}

// A bumped amount may pass kMaxAmount.
model::Amount ToBytes(int64_t stored) {
  return std::clamp<int64_t>(stored, 0, 2 * model::kMaxAmount);
}

void WriteRow(JsonWriter& json, absl::Span<const int64_t> row) {
  json.BeginArray();
  for (const int64_t number : row) json.Int(number);
  json.EndArray();
}

// Later columns are ignored and missing ones are 0, so that columns can be added.
template <size_t kColumns>
std::array<int64_t, kColumns> ReadRow(kube::Value value) {
  std::array<int64_t, kColumns> row = {};
  size_t column = 0;
  value.ForEachElement([&](kube::Value number) {
    if (column < kColumns) row[column++] = number.Int();
  });
  return row;
}

void WriteDemand(JsonWriter& json, const model::DemandRecord& record) {
  const std::string_view hours(reinterpret_cast<const char*>(record.hours.data()),
                               record.hours.size() * sizeof(model::DemandRecord::Cells));
  json.Key("demand").BeginObject().Key("minute").Int(record.minute);
  json.Key("hours").String(absl::Base64Escape(hours)).Key("busiest").Int(record.busiest);
  json.Key("approach").BeginArray();
  for (const int64_t* field : model::Approach::FieldsOf(record.approach)) json.Int(*field);
  json.EndArray().EndObject();
}

// One that is damaged is passed over.
std::optional<model::DemandRecord> ReadDemand(kube::Value value) {
  using Record = model::DemandRecord;
  std::string hours;
  if (!value.present() || !absl::Base64Unescape(value.Get("hours").String(), &hours) ||
      hours.size() % sizeof(Record::Cells) != 0 ||
      hours.size() > Record::kHours * sizeof(Record::Cells)) {
    return std::nullopt;
  }
  const auto in_range = [](int64_t number) {
    return std::clamp<int64_t>(number, 0, model::kMaxAmount);
  };
  Record record = {std::vector<Record::Cells>(hours.size() / sizeof(Record::Cells)),
                   in_range(value.Get("minute").Int()), in_range(value.Get("busiest").Int())};
  hours.copy(reinterpret_cast<char*>(record.hours.data()), hours.size());
  const auto fields = model::Approach::FieldsOf(record.approach);
  const auto row = ReadRow<std::tuple_size_v<decltype(fields)>>(value.Get("approach"));
  for (size_t i = 0; i < row.size(); ++i) *fields[i] = in_range(row[i]);
  return record;
}

}  // namespace

std::string StampOf(const model::Aggregate& aggregate, absl::Time updated) {
  const histogram::Histogram& memory = aggregate.histograms[model::kMemory];
  return absl::StrFormat("%d/%d/%.9g", absl::ToUnixSeconds(updated), aggregate.sample_count,
                         memory.empty() ? 0 : memory.total());
}

std::string EncodeState(const model::Snapshot& snapshot, const PolicyNote& note,
                        std::string_view stamp) {
  JsonWriter json;
  json.BeginObject().Key("stamp").String(stamp);
  if (snapshot.absent_loops > 0) json.Key("absent").Int(snapshot.absent_loops);
  if (!note.policy.empty()) json.Key("policy").String(note.policy);
  if (!note.risk.empty()) json.Key("risk").String(note.risk);
  json.Key("windows").BeginArray();
  for (const auto& [pod, window, withheld] : snapshot.windows) {
    const std::array<int64_t, 7> row = {pod,
                                        ToSeconds(window.end),
                                        window.usage_peak,
                                        window.oom_peak,
                                        ToSeconds(window.last_cpu),
                                        withheld ? 1 : 0,
                                        ToSeconds(window.last_memory)};
    // The last column is for a container that has given only memory.
    WriteRow(json,
             absl::MakeSpan(row).first(window.last_cpu == kNever && window.usage_peak > 0 ? 7 : 6));
  }
  json.EndArray().Key("kills").BeginArray();
  for (const model::KnownKill& kill : snapshot.kills) {
    WriteRow(json, {kill.pod, kill.id, ToSeconds(kill.time), kill.bumped_bytes});
  }
  json.EndArray();
  if (const auto& [bytes, as_of] = snapshot.learner; !bytes.empty()) {
    json.Key("adaptive").BeginObject().Key("asOf").Int(ToSeconds(as_of));
    json.Key("state").String(absl::Base64Escape(bytes)).EndObject();
  }
  if (snapshot.demand) WriteDemand(json, *snapshot.demand);
  return json.EndObject().Take();
}

absl::StatusOr<Decoded> DecodeState(std::string_view text, std::string_view stamp) {
  if (text.size() > kMaxStateBytes) return absl::InvalidArgumentError("it is over 1 MiB");
  thread_local kube::Document document;  // keeps its buffers from one checkpoint to the next
  ASSIGN_OR_RETURN(const kube::Value state, document.Parse(kube::Encoding::kJson, text));
  Decoded decoded;
  model::Snapshot& snapshot = decoded.snapshot;
  state.Get("kills").ForEachElement([&](kube::Value row) {
    const auto [pod, id, time, bytes] = ReadRow<4>(row);
    snapshot.kills.push_back({pod, id, FromSeconds(time), ToBytes(bytes)});
  });
  // Good under any stamp, since a learner fills in what it has missed.
  const kube::Value learner = state.Get("adaptive");
  const std::string_view encoded = learner.Get("state").String();
  if (encoded.size() > kMaxLearnerBytes ||
      !absl::Base64Unescape(encoded, &snapshot.learner.bytes)) {
    snapshot.learner.bytes.clear();
  }
  snapshot.learner.as_of = FromSeconds(learner.Get("asOf").Int());
  snapshot.demand = ReadDemand(state.Get("demand"));
  if (state.Get("stamp").String() == stamp) {
    decoded.note = {std::string(state.Get("policy").String()),
                    std::string(state.Get("risk").String())};
    snapshot.absent_loops = static_cast<int>(
        std::clamp<int64_t>(state.Get("absent").Int(), 0, model::kRetireAfterLoops));
    state.Get("windows").ForEachElement([&](kube::Value row) {
      const auto [pod, end, usage_peak, oom_peak, last_sample, withheld, last_memory] =
          ReadRow<7>(row);
      const model::Window window = {.last_cpu = FromSeconds(last_sample),
                                    .last_memory = FromSeconds(std::max(last_sample, last_memory)),
                                    .end = FromSeconds(end),
                                    .usage_peak = ToBytes(usage_peak),
                                    .oom_peak = ToBytes(oom_peak)};
      if (window.end == kNever && window.last_cpu == kNever) return;
      snapshot.windows.push_back({pod, window, withheld != 0 && window.end != kNever});
    });
  }
  RETURN_IF_ERROR(state.status());
  return decoded;
}

}  // namespace vpa::checkpoint

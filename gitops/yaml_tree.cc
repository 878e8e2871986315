#include "gitops/yaml_tree.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <sstream>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "yaml-cpp/eventhandler.h"
#include "yaml-cpp/exceptions.h"
#include "yaml-cpp/parser.h"

// NOLINTBEGIN(misc-no-recursion): kMaxDepth bounds it.
namespace vpa::gitops {
namespace {

constexpr std::string_view kMergeKey = "<<";

const Node& Null() {
  static const Node kNull;
  return kNull;
}

// The maps that a merge key names, the strongest first.
std::vector<const Node*> Merged(const Node& value) {
  if (value.kind == Node::kMap) return {&value};
  std::vector<const Node*> maps;
  for (const Node::Entry& item : value.entries) {
    if (item.value->kind == Node::kMap) maps.push_back(item.value.get());
  }
  return maps;
}

// Throws as the parser does, which is the only way to stop it.
class Builder : public YAML::EventHandler {
 public:
  explicit Builder(size_t offset) : offset_(offset) { open_.push_back({{.kind = Node::kList}}); }
  Tree Finish() { return std::make_shared<Node>(std::move(open_[0].node)); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // The parser would find endless documents at a stray comma.
    if (std::exchange(document_, mark.pos) == mark.pos) Fail(mark, "unexpected character");
    anchors_.clear();
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Open(mark, anchor, {});
    Close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) Fail(mark, "an alias is inside its own anchor");
    Add(mark, found->second);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Open(mark, anchor,
         {.kind = Node::kScalar, .plain = tag != "!" && !tag.ends_with(":str"), .text = value});
    Close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    Open(mark, anchor, {.kind = Node::kList, .flow = style == YAML::EmitterStyle::Flow});
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    Open(mark, anchor, {.kind = Node::kMap, .flow = style == YAML::EmitterStyle::Flow});
  }
  void OnMapEnd() override { Close(); }

 private:
  struct Built {
    Tree tree;
    size_t size, depth;
  };
  struct Partial {
    Node node;
    YAML::Mark mark;
    YAML::anchor_t anchor = 0;
    size_t size = 1, depth = 1;
  };

  [[noreturn]] static void Fail(const YAML::Mark& mark, const std::string& why) {
    throw YAML::ParserException(mark, why);
  }

  void Open(const YAML::Mark& mark, YAML::anchor_t anchor, Node node) {
    if (open_.size() > kMaxDepth) Fail(mark, "nested too deeply");
    node.begin = offset_ + static_cast<size_t>(mark.pos);
    node.anchored = anchor != 0;
    // Long text counts for more, since an alias of it is copied and compared whole.
    const size_t size = 1 + node.text.size() / 64;
    open_.push_back({std::move(node), mark, anchor, size});
  }

  void Close() {
    Partial last = std::move(open_.back());
    open_.pop_back();
    if (!last.node.entries.empty() && !last.node.entries.back().value)
      Fail(last.mark, "a key has no value");
    const Built built = {std::make_shared<Node>(std::move(last.node)), last.size, last.depth};
    if (last.anchor != 0) anchors_[last.anchor] = built;
    Add(last.mark, built);
  }

  void Add(const YAML::Mark& mark, const Built& built) {
    Partial& parent = open_.back();
    parent.size += built.size;
    parent.depth = std::max(parent.depth, built.depth + 1);
    if (parent.size > kMaxNodes) Fail(mark, "too many values, counting what aliases stand for");
    if (parent.depth > kMaxDepth) Fail(mark, "nested too deeply");
    const size_t at = offset_ + static_cast<size_t>(mark.pos);
    std::vector<Node::Entry>& entries = parent.node.entries;
    if (parent.node.kind == Node::kList) {
      entries.push_back({absl::StrCat(entries.size()), at, at, built.tree});
    } else if (entries.empty() || entries.back().value) {
      entries.push_back({built.tree->text, at});
    } else {
      entries.back().value_begin = at;
      entries.back().value = built.tree;
    }
  }

  size_t offset_;
  int document_ = -1;
  std::vector<Partial> open_;
  std::map<YAML::anchor_t, Built> anchors_;
};

void WalkFrom(const Node& node, Path& path,
              absl::FunctionRef<bool(const Path&, const Node&)> visit) {
  if (!visit(path, node)) return;
  for (const Node::Entry* member : node.Members()) {
    path.push_back(member->key);
    WalkFrom(*member->value, path, visit);
    path.pop_back();
  }
}

void Compare(const Node& a, const Node& b, Path& path, std::vector<Path>& found) {
  if (&a == &b) return;
  const bool leaves = a.entries.empty() && b.entries.empty();
  if (a.text != b.text ||
      (a.kind != b.kind && (leaves || std::min(a.kind, b.kind) != Node::kNull))) {
    found.push_back(path);
    return;
  }
  if (leaves) return;
  absl::flat_hash_map<std::string_view, std::pair<const Node*, const Node*>> pairs;
  for (const Node::Entry* member : a.Members()) pairs[member->key] = {member->value.get(), &Null()};
  for (const Node::Entry* member : b.Members()) {
    pairs.try_emplace(member->key, &Null(), nullptr).first->second.second = member->value.get();
  }
  for (const auto& [key, pair] : pairs) {
    path.emplace_back(key);
    Compare(*pair.first, *pair.second, path, found);
    path.pop_back();
  }
}

}  // namespace

Path Join(Path head, std::span<const std::string> tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

Path Join(Path head, std::initializer_list<std::string_view> tail) {
  for (const std::string_view key : tail) head.emplace_back(key);
  return head;
}

const Node::Entry* Node::Find(std::string_view key) const {
  if (kind == kList) {
    size_t index = 0;
    return absl::SimpleAtoi(key, &index) && index < entries.size() ? &entries[index] : nullptr;
  }
  const Node* merge = &Null();
  for (const Entry& entry : std::views::reverse(entries)) {
    if (entry.key == key) return &entry;
    if (entry.key == kMergeKey) merge = entry.value.get();
  }
  for (const Node* map : Merged(*merge)) {
    if (const Entry* entry = map->Find(key)) return entry;
  }
  return nullptr;
}

const Node& Node::operator[](std::string_view key) const {
  const Entry* entry = Find(key);
  return entry != nullptr ? *entry->value : Null();
}

const Node& Node::At(std::span<const std::string> path) const {
  const Node* node = this;
  for (const std::string& key : path) node = &(*node)[key];
  return *node;
}

std::vector<const Node::Entry*> Node::Members() const {
  std::vector<const Entry*> members;
  absl::flat_hash_set<std::string_view> seen;
  const Node* merge = &Null();
  for (const Entry& entry : std::views::reverse(entries)) {
    if (entry.key == kMergeKey) {
      merge = entry.value.get();
    } else if (kind == kList || seen.insert(entry.key).second) {
      members.push_back(&entry);
    }
  }
  std::ranges::reverse(members);
  for (const Node* map : Merged(*merge)) {
    for (const Entry* entry : map->Members()) {
      if (seen.insert(entry->key).second) members.push_back(entry);
    }
  }
  return members;
}

absl::StatusOr<Tree> ParseYaml(std::string_view text) {
  // The parser would decode UTF-16, and its offsets would not be those of the file.
  if (text.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError("it is not UTF-8 text; save it as that");
  }
  const size_t mark = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  std::istringstream stream{std::string(text.substr(mark))};
  Builder builder(mark);
  try {
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(absl::StrCat("line ", error.mark.line + 1, ": ", error.msg));
  }
  return builder.Finish();
}

void Walk(const Node& node, absl::FunctionRef<bool(const Path&, const Node&)> visit) {
  Path path;
  WalkFrom(node, path, visit);
}

std::vector<Path> Differences(const Node& a, const Node& b) {
  Path path;
  std::vector<Path> found;
  Compare(a, b, path, found);
  std::ranges::sort(found);
  return found;
}

}  // namespace vpa::gitops
// NOLINTEND(misc-no-recursion)

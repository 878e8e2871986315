#include "gitops/yaml_edit.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "gitops/yaml_text.h"

// NOLINTBEGIN(misc-no-recursion): no deeper than the patch or the tree.
namespace vpa::gitops {
namespace {

using Entry = Node::Entry;

absl::Status Unsupported() {
  return absl::FailedPreconditionError("its YAML is in a form that cannot be edited in place");
}

// Quoted if any version of YAML could take it for something else.
std::string Scalar(const Json& value, bool json) {
  if (!value.is_string() || json) return ToText(value);
  const auto& text = value.get_ref<const std::string&>();
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_./", c); };
  const bool safe =
      !text.empty() && std::ranges::all_of(text, plain) &&
      (absl::ascii_isdigit(text[0]) ? absl::StrContains("mikMGT", text.back())
                                    : absl::ascii_isalpha(text[0]) || text[0] == '/') &&
      !absl::StrContains(" y n yes no on off true false null ",
                         absl::StrCat(" ", absl::AsciiStrToLower(text), " "));
  return safe ? text : ToText(value);
}

std::string Flow(const Json& value, bool json);

std::string FlowMembers(const Json& value, bool json, std::string_view separator) {
  std::vector<std::string> members;
  for (const auto& item : value.items()) {
    members.push_back((value.is_array() ? "" : Scalar(item.key(), json) + ": ") +
                      Flow(item.value(), json));
  }
  return absl::StrJoin(members, separator);
}

std::string Flow(const Json& value, bool json) {
  if (!value.is_structured()) return Scalar(value, json);
  return absl::StrCat(value.is_array() ? "[" : "{", FlowMembers(value, json, ", "),
                      value.is_array() ? "]" : "}");
}

// Each line starts with `eol`.
std::string Block(const Json& value, size_t indent, size_t step, std::string_view eol) {
  std::string lines;
  for (const auto& item : value.items()) {
    const Json& member = item.value();
    absl::StrAppend(&lines, eol, std::string(indent, ' '),
                    value.is_array() ? "-" : Scalar(item.key(), false) + ":");
    if (!member.is_structured() || member.empty()) {
      absl::StrAppend(&lines, " ", Flow(member, false));
    } else if (value.is_array()) {
      lines += Block(member, indent + 2, step, eol).substr(eol.size() + indent + 1);
    } else {
      lines += Block(member, member.is_array() ? indent : indent + step, step, eol);
    }
  }
  return lines;
}

// What `patch` makes of nothing; a removal if that is nothing.
Json Created(const Json& patch) {
  if (!patch.is_object()) return patch;
  if (patch.contains("-")) return patch["-"];
  Json value = Json::object();
  for (const auto& item : patch.items()) {
    if (Json member = Created(item.value()); !member.is_discarded())
      value[item.key()] = std::move(member);
  }
  return value.empty() ? Removal() : value;
}

// What a patch does to the entries of a map or a list.
struct Outcome {
  Outcome(const Node& node, const Json& patch)
      : added(node.kind == Node::kList ? Json::array() : Json::object()) {
    for (const auto& item : patch.items()) {
      const Entry* entry = node.Find(item.key());
      const bool own = entry != nullptr && !std::less()(entry, node.entries.data()) &&
                       !std::less()(&node.entries.back(), entry);
      if (own) {
        patches[entry] = &item.value();
        removed += Removes(*entry) ? 1 : 0;
      } else if (entry != nullptr && item.value().is_object()) {
        inherited.emplace_back(entry, &item.value());
      } else if (Json value = Created(item.value()); value.is_discarded()) {
        continue;
      } else if (node.kind == Node::kMap) {
        added[item.key()] = std::move(value);
      } else if (item.key() == "-") {
        added = std::move(value);
      } else {
        possible = false;
      }
    }
  }

  const Json* PatchOf(const Entry& entry) const {
    const auto found = patches.find(&entry);
    return found == patches.end() ? nullptr : found->second;
  }

  bool Removes(const Entry& entry) const {
    const Json* patch = PatchOf(entry);
    if (patch == nullptr || !patch->is_object()) return patch != nullptr && patch->is_discarded();
    const Node& map = *entry.value;
    if ((entry.key != "requests" && entry.key != "limits") || map.anchored ||
        map.kind != Node::kMap)
      return false;
    const Outcome inner(map, *patch);
    return inner.removed > 0 && inner.removed == map.entries.size() && inner.added.empty();
  }

  absl::flat_hash_map<const Entry*, const Json*> patches;
  std::vector<std::pair<const Entry*, const Json*>> inherited;  // through a merge key
  size_t removed = 0;
  Json added;
  bool possible = true;
};

// Whether `now` is `old` with `patch`, if any. Anchors may have been edited from elsewhere.
bool Matches(const Node& old, const Json* patch, const Node& now) {
  if (old.anchored) return now.anchored;
  if (patch != nullptr && !patch->is_object()) {
    return patch->is_null() ? now.kind == Node::kNull : *patch == now.text;
  }
  if (patch != nullptr && old.kind <= Node::kScalar)
    return true;  // new, or checked as its own text
  if (old.kind != now.kind || old.text != now.text || old.plain != now.plain) return false;
  if (old.kind <= Node::kScalar) return true;
  const Json none = Json::object();
  const Outcome outcome(old, patch != nullptr ? *patch : none);
  if (now.entries.size() != old.entries.size() - outcome.removed + outcome.added.size())
    return false;
  auto next = now.entries.begin();
  return std::ranges::all_of(old.entries, [&](const Entry& entry) {
    if (outcome.Removes(entry)) return true;
    const Entry& same = *next++;
    return (old.kind == Node::kList || entry.key == same.key) &&
           Matches(*entry.value, outcome.PatchOf(entry), *same.value);
  });
}

class Editor {
 public:
  explicit Editor(std::string_view text)
      : bytes_(text), text_(text), eol_(text_[text_.LineEnd(0)] == '\r' ? "\r\n" : "\n") {}

  absl::Status EditDocument(const Node& document, const Json& patch) {
    if (!patch.is_object()) return Unsupported();
    if (document.kind > Node::kScalar) return EditCollection(document, patch, {});
    const Json value = Created(patch);
    if (value.is_discarded()) return absl::OkStatus();
    const std::string lines =
        Block(value, 0, 2, eol_).substr(bytes_.empty() || bytes_.ends_with('\n') ? eol_.size() : 0);
    Splice(bytes_.size(), bytes_.size(), absl::StrCat(lines, eol_));
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Finish() {
    // Of two insertions at one place, the one into the inner map was made first.
    std::ranges::stable_sort(splices_, {}, [](const Change& own) {
      return std::pair(std::get<0>(own), std::get<1>(own));
    });
    std::string result;
    size_t done = 0;
    for (const auto& [begin, end, text] : splices_) {
      if (begin < done)
        return absl::FailedPreconditionError(
            "values that share a YAML anchor would have to differ");
      if (end < begin || end > bytes_.size()) return Unsupported();
      absl::StrAppend(&result, bytes_.substr(done, begin - done), text);
      done = end;
    }
    return absl::StrCat(result, bytes_.substr(done));
  }

 private:
  using Change = std::tuple<size_t, size_t, std::string>;
  struct Style {
    bool flow = false;
    bool json = false;
    size_t step = 2;  // of indentation
  };

  // An anchor may get the same edit through each of its aliases.
  void Splice(size_t begin, size_t end, const std::string& text) {
    if (seen_.emplace(begin, end, text).second) splices_.emplace_back(begin, end, text);
  }

  size_t AfterColon(const Entry& entry) const {
    return text_.SkipBlanks(text_.TokenEnd(entry.begin)) + 1;
  }

  size_t FlowValueEnd(const Node& parent, const Entry& entry) const {
    if (parent.kind == Node::kList || entry.value->kind != Node::kNull)
      return text_.TokenEnd(entry.value_begin);
    return text_.TokenEnd(text_.SkipBlanks(AfterColon(entry)));
  }

  absl::Status EditValue(const Entry& entry, const Json& patch, Style style) {
    const Node& node = *entry.value;
    const bool keyed = entry.begin != entry.value_begin;
    const bool empty_block =
        node.kind > Node::kScalar && node.entries.empty() && !style.flow && !node.anchored && keyed;
    if (node.kind == Node::kNull || empty_block)
      return keyed && !node.anchored ? Fill(entry, Created(patch), style) : Unsupported();
    if (node.kind == Node::kScalar)
      return patch.is_object() ? EditLiteral(entry, patch) : Replace(node, patch, style);
    if (!patch.is_object()) return Unsupported();
    if (keyed && node.kind == Node::kMap && !node.flow) {
      const size_t outer = text_.Column(entry.begin), inner = text_.Column(node.entries[0].begin);
      if (inner > outer) style.step = inner - outer;
    }
    if (const Outcome outcome(node, patch);
        !node.flow && outcome.removed == node.entries.size() && outcome.added.empty()) {
      Splice(AfterColon(entry), AfterColon(entry), node.kind == Node::kMap ? " {}" : " []");
    }
    return EditCollection(node, patch, style);
  }

  absl::Status Replace(const Node& node, const Json& value, Style style) {
    const size_t begin = text_.Content(node.begin);
    const char first = text_[begin];
    if (first == '|' || first == '>') return Unsupported();
    std::string text = Scalar(value, style.json || first == '"');
    if (value.is_string()) {
      const auto& bare = value.get_ref<const std::string&>();
      const bool digits = !bare.empty() && std::ranges::all_of(bare, absl::ascii_isdigit);
      // A number stays one; a string such as 500m must not become one, since a schema may forbid
      // it.
      if (digits && first != '"' && node.text.find_first_not_of("0123456789.") == std::string::npos)
        text = bare;
      if (first == '\'') text = absl::StrCat("'", bare, "'");
    }
    Splice(begin, text_.TokenEnd(begin), text);
    return absl::OkStatus();
  }

  // Gives `value` to a key that has none, or null, `{}` or `[]`.
  absl::Status Fill(const Entry& entry, const Json& value, Style style) {
    if (value.is_discarded()) return absl::OkStatus();
    const size_t begin = AfterColon(entry), token = text_.SkipBlanks(begin);
    const size_t end = text_.TokenEnd(token) == token ? begin : text_.TokenEnd(token);
    if (style.flow || !value.is_structured()) {
      Splice(begin, end, " " + Flow(value, style.json));
    } else {
      const size_t indent = text_.Column(entry.begin) + (value.is_array() ? 0 : style.step);
      if (end > begin) Splice(begin, end, "");
      Splice(text_.LineEnd(end), text_.LineEnd(end), Block(value, indent, style.step, eol_));
    }
    return absl::OkStatus();
  }

  absl::Status EditLiteral(const Entry& entry, const Json& patch) {
    const size_t header = text_.Content(entry.value->begin);
    if (text_[header] != '|') return Unsupported();
    const size_t owner = entry.begin == entry.value_begin ? Dash(entry) : entry.begin;
    const size_t begin = text_.NextLine(header), end = text_.EntryEnd(owner);
    if (end <= begin) return Unsupported();
    std::vector<std::string> lines =
        absl::StrSplit(bytes_.substr(begin, text_.NextLine(end) - begin), '\n');
    const auto filled = [](const std::string& line) {
      return line.find_first_not_of(" \r") != std::string::npos;
    };
    size_t indent = end - begin;
    for (const std::string& line : lines) {
      if (filled(line)) indent = std::min(indent, line.find_first_not_of(' '));
    }
    for (std::string& line : lines) line.erase(0, filled(line) ? indent : 0);
    const std::string inner = absl::StrJoin(lines, "\n");
    ASSIGN_OR_RETURN(const Tree documents, ParseYaml(inner));
    ASSIGN_OR_RETURN(const std::string edited, EditYaml(inner, *documents, patch));
    lines = absl::StrSplit(edited, '\n');
    for (std::string& line : lines) line.insert(0, filled(line) ? indent : 0, ' ');
    // The last line's end stays outside the splice, since a key may be inserted just before it.
    const std::string outer = absl::StrJoin(lines, "\n");
    Splice(begin, end, outer.substr(0, outer.size() - (text_.NextLine(end) - end)));
    return absl::OkStatus();
  }

  size_t Dash(const Entry& item) const { return bytes_.rfind('-', item.begin - 1); }

  absl::Status EditCollection(const Node& node, const Json& patch, Style style) {
    const Outcome outcome(node, patch);
    if (!outcome.possible) return Unsupported();
    style.flow = node.flow;
    if (node.flow && node.kind == Node::kMap && !node.entries.empty())
      style.json = text_[node.entries[0].begin] == '"';
    for (const auto& [entry, own] : outcome.inherited)
      RETURN_IF_ERROR(EditValue(*entry, *own, style));
    for (const Entry& entry : node.entries) {
      const Json* own = outcome.PatchOf(entry);
      if (own != nullptr && !outcome.Removes(entry)) RETURN_IF_ERROR(EditValue(entry, *own, style));
    }
    if (outcome.removed == 0 && outcome.added.empty()) return absl::OkStatus();
    if (node.flow) {
      ResizeFlow(node, outcome, style);
    } else {
      ResizeBlock(node, outcome, style);
    }
    return absl::OkStatus();
  }

  void ResizeBlock(const Node& node, const Outcome& outcome, Style style) {
    const auto start = [&](const Entry& entry) {
      return node.kind == Node::kList ? Dash(entry) : entry.begin;
    };
    for (const Entry& entry : node.entries) {
      if (!outcome.Removes(entry)) continue;
      size_t begin = text_.LineStart(start(entry));
      if (text_[begin - 1] == '\n') begin -= text_[begin - 2] == '\r' ? 2 : 1;
      Splice(begin, text_.EntryEnd(start(entry)), "");
    }
    const size_t last = start(node.entries.back()), end = text_.EntryEnd(last);
    if (!outcome.added.empty())
      Splice(end, end, Block(outcome.added, text_.Column(last), style.step, eol_));
  }

  void ResizeFlow(const Node& node, const Outcome& outcome, Style style) {
    const std::vector<Entry>& entries = node.entries;
    const size_t open = text_.Content(node.begin);
    if (outcome.removed == entries.size()) {
      Splice(open + 1, text_.TokenEnd(open) - 1, FlowMembers(outcome.added, style.json, ", "));
      return;
    }
    size_t kept = entries.size() - 1;  // the last that stays
    while (outcome.Removes(entries[kept])) --kept;
    for (size_t i = 0; i < kept; ++i) {
      if (outcome.Removes(entries[i])) Splice(entries[i].begin, entries[i + 1].begin, "");
    }
    const size_t last = entries.back().begin;
    const bool own_line = text_.SkipBlanks(text_.LineStart(last)) == last;
    const std::string separator =
        own_line ? absl::StrCat(",", eol_, bytes_.substr(text_.LineStart(last), text_.Column(last)))
                 : ", ";
    Splice(
        FlowValueEnd(node, entries[kept]), FlowValueEnd(node, entries.back()),
        outcome.added.empty() ? "" : separator + FlowMembers(outcome.added, style.json, separator));
  }

  std::string_view bytes_;
  YamlText text_;
  std::string_view eol_;
  std::vector<Change> splices_;
  std::set<Change> seen_;
};

}  // namespace

absl::Status AddToPatch(Json& patch, const Path& path, const Json& value) {
  Json* map = &patch;
  for (size_t i = 0; i + 1 < path.size() && (map->is_object() || map->is_null()); ++i)
    map = &(*map)[path[i]];
  if (map->is_object() || map->is_null()) {
    if (path.back() == "-") {
      (*map)["-"].push_back(value);
      return absl::OkStatus();
    }
    if (!map->contains(path.back())) (*map)[path.back()] = value;
    const Json& held = (*map)[path.back()];
    if (held == value || (held.is_discarded() && value.is_discarded())) return absl::OkStatus();
  }
  return absl::FailedPreconditionError("one value feeds several that are to differ");
}

absl::StatusOr<std::string> EditYaml(std::string_view text, const Node& documents,
                                     const Json& patch) {
  Editor editor(text);
  for (const auto& item : patch.items())
    RETURN_IF_ERROR(editor.EditDocument(documents[item.key()], item.value()));
  ASSIGN_OR_RETURN(std::string edited, editor.Finish());
  const absl::StatusOr<Tree> again = ParseYaml(edited);
  if (!again.ok() || !(documents.entries.empty() || Matches(documents, &patch, **again)))
    return Unsupported();
  return edited;
}

std::string ToYaml(const Json& value) { return (Block(value, 0, 2, "\n") + "\n").substr(1); }

}  // namespace vpa::gitops
// NOLINTEND(misc-no-recursion)

#include "notices.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <string_view>
#include <unordered_map>

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_subjects = 5;

std::string kind_of_notice(const Notice& notice) {
  std::string text = notice.text;
  if (const std::size_t at = text.find(notice.subject); at != std::string::npos)
    text.erase(at, notice.subject.size());
  std::string kind;
  bool is_quoted = false;
  for (const char letter : text) {
    is_quoted = is_quoted != (letter == '"');
    // Without the s, "1 sample" is of a kind with "2 samples".
    if (!is_quoted && letter != 's' && std::isalpha(static_cast<unsigned char>(letter)) != 0)
      kind += letter;
  }
  return kind;
}

}  // namespace

std::vector<std::string> grouped(const std::vector<Notice>& notices) {
  std::vector<std::vector<const Notice*>> groups;
  std::unordered_map<std::string, std::size_t> by_kind;
  std::set<std::string_view> seen;
  for (const Notice& notice : notices) {
    if (!seen.insert(notice.text).second) continue;
    const auto [group, is_new] = by_kind.try_emplace(kind_of_notice(notice), groups.size());
    if (is_new) groups.emplace_back();
    groups[group->second].push_back(&notice);
  }
  std::vector<std::string> sentences;
  for (const std::vector<const Notice*>& group : groups) {
    std::string& sentence = sentences.emplace_back(group[0]->text);
    if (group.size() == 1) continue;
    std::vector<std::string_view> subjects;
    for (std::size_t i = 1; i < group.size() && subjects.size() <= most_subjects; ++i) {
      const std::string& subject = group[i]->subject;
      if (!subject.empty() && subject != group[i - 1]->subject) subjects.emplace_back(subject);
    }
    if (subjects.size() > most_subjects) subjects.back() = "...";
    sentence += fmt::format(" (and {} more like it{}{})", group.size() - 1,
                            subjects.empty() ? "" : ": ", fmt::join(subjects, "; "));
  }
  return sentences;
}

}  // namespace planeflow::datasets

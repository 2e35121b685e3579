#include "resume/skip_list.hpp"

#include <fmt/ranges.h>

#include <sstream>

#include <planeflow/detail/escape.hpp>
#include <planeflow/detail/file.hpp>
#include <planeflow/printable.hpp>

#include "resume/parameters.hpp"

namespace planeflow::datasets {
namespace {

std::vector<std::string> keys_of_files(const Planes& planes) {
  const Record record = record_of(planes);
  const std::string job = detail::digest(fmt::format("{}", record.parameters));
  std::vector<std::string> keys;
  for (const Record::Input& input : record.inputs) {
    keys.push_back(detail::digest(fmt::format("{} {} {} {}", job, input.version.bytes,
                                              input.version.modified_ns, input.path)));
  }
  return keys;
}

}  // namespace

void SkipList::read(const std::string& lines) {
  std::istringstream stream(lines);
  for (std::string line; std::getline(stream, line);) {
    if (const std::size_t gap = line.find(' '); gap != std::string::npos)
      causes_.emplace(line.substr(0, gap), detail::unescaped(line.substr(gap + 1)));
  }
}

std::string SkipList::text() const {
  std::string lines;
  for (const auto& [key, cause] : causes_)
    lines += fmt::format("{} {}\n", key, printable(detail::escaped(cause)));
  return lines;
}

void SkipList::add(const Planes& planes, const std::map<std::size_t, std::string>& bad) {
  const std::vector<std::string> keys = keys_of_files(planes);
  for (const auto& [file, cause] : bad) causes_[keys[file]] = cause;
}

std::map<std::size_t, std::string> SkipList::find(const Planes& planes) const {
  std::map<std::size_t, std::string> bad;
  if (causes_.empty()) return bad;
  for (std::size_t file = 0; const std::string& key : keys_of_files(planes)) {
    if (const auto entry = causes_.find(key); entry != causes_.end()) bad[file] = entry->second;
    ++file;
  }
  return bad;
}

}  // namespace planeflow::datasets

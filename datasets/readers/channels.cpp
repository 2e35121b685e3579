// Picking channels.

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "readers/derived.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// For a message: "0 (C3), 1 (C4)", or "0 to 7".
std::string list_channels(const Reader& reader) {
  constexpr std::size_t most_listed_channels = 40;
  std::vector<std::string> listed;
  std::size_t last = 0;
  bool has_names = false;
  for (std::size_t signal = 0; signal < reader.lengths.size(); ++signal) {
    last = std::max(last, reader.channel(signal));
    if (signal >= most_listed_channels) continue;
    const std::string name = reader.name(signal);
    has_names = has_names || !name.empty();
    listed.push_back(fmt::format("{} {:?}", reader.channel(signal), name.substr(0, 60)));
  }
  if (!has_names) return last == 0 ? "only 0" : fmt::format("0 to {}", last);
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     reader.lengths.size() > most_listed_channels ? ", ..." : "");
}

/// From the first number to the second, of "0..15" or "0-15".
std::optional<std::pair<std::size_t, std::size_t>> range_of(std::string_view text) {
  std::pair<std::size_t, std::size_t> range;
  const auto first = std::from_chars(text.begin(), text.end(), range.first);
  const std::string_view rest(first.ptr, text.end());
  const std::size_t gap = rest.starts_with("..") ? 2 : std::size_t{rest.starts_with('-')};
  const auto second = std::from_chars(first.ptr + gap, text.end(), range.second);
  if (gap == 0 || first.ec != std::errc() || second.ec != std::errc() || second.ptr != text.end())
    return std::nullopt;
  return range;
}

}  // namespace

std::vector<std::size_t> picked_signals(const Reader& reader, const std::filesystem::path& path,
                                        const Inputs& inputs) {
  std::vector<std::size_t> all(reader.lengths.size());
  std::iota(all.begin(), all.end(), 0);
  if (inputs.channels.empty()) return all;
  std::vector<bool> picked(all.size());
  const auto pick = [&](const auto& matches) {
    bool found = false;
    for (const std::size_t signal : all) {
      if (matches(signal)) picked[signal] = found = true;
    }
    return found;
  };
  for (const std::string& wanted : inputs.channels) {
    if (pick([&](auto signal) { return !wanted.empty() && reader.name(signal) == wanted; }) ||
        pick([&](auto signal) { return std::to_string(reader.channel(signal)) == wanted; }) ||
        pick([&](auto signal) {
          return !wanted.empty() &&
                 fnmatch(wanted.c_str(), reader.name(signal).c_str(), FNM_CASEFOLD) == 0;
        }))
      continue;
    if (const auto range = range_of(wanted);
        range && range->first <= range->second &&
        pick([&](auto signal) { return reader.channel(signal) == range->second; })) {
      pick([&](auto signal) {
        return range->first <= reader.channel(signal) && reader.channel(signal) <= range->second;
      });
      continue;
    }
    refuse_data("{} has no channel {:?} for `channels`; it has {}", path.string(), wanted,
                list_channels(reader));
  }
  std::erase_if(all, [&](std::size_t signal) { return !picked[signal]; });
  return all;
}

std::vector<std::vector<std::size_t>> by_recording(const Reader& reader,
                                                   std::span<const std::size_t> picked) {
  std::vector<std::vector<std::size_t>> recordings;
  bool is_new = true;
  for (std::size_t signal = 1; const std::size_t next : picked) {
    for (; signal <= next; ++signal)
      is_new = is_new || reader.channel(signal) <= reader.channel(signal - 1);
    if (std::exchange(is_new, false)) recordings.emplace_back();
    recordings.back().push_back(next);
  }
  return recordings;
}

}  // namespace planeflow::datasets

// The keys of a config. Files, flags and the check of a struct all go through this one table.

#include "config/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include <planeflow/detail/sizes.hpp>
#include <planeflow/detail/text.hpp>
#include <planeflow/error.hpp>

namespace planeflow {
namespace detail {
namespace {

using Text = std::string_view;
using Optional = std::optional<std::size_t>;

constexpr std::array<Text, 3> backend_names{"auto", "cuda", "host"};
constexpr std::array<Text, 4> transfer_names{"auto", "staged", "registered", "zero-copy"};
constexpr std::array<Text, 2> flag_names{"false", "true"};

void require(bool allowed) {
  if (!allowed) throw std::invalid_argument("not allowed");
}

template <class Enum>
Enum word(std::span<const Text> names, Text text) {
  const auto found = std::ranges::find(names, text);
  require(found != names.end());
  return static_cast<Enum>(found - names.begin());
}

template <class Enum>
Text word_for(std::span<const Text> names, Enum value) {
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? names[index] : "unknown";
}

std::size_t number(Text text, std::size_t least, std::size_t most) {
  std::size_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  require(error == std::errc{} && end == text.end() && value >= least && value <= most);
  return value;
}

std::size_t size(Text text, std::size_t least) {
  const std::size_t bytes = parse_size(text);
  require(bytes >= least);
  return bytes;
}

Optional automatic_count(Text text, std::size_t most) {
  return text == "auto" ? Optional() : number(text, 1, most);
}
std::string print_count(Optional count) { return count ? std::to_string(*count) : "auto"; }

Optional automatic_size(Text text) { return text == "auto" ? Optional() : size(text, 1); }
std::string print_size(Optional bytes) { return bytes ? exact_size(*bytes) : "auto"; }

std::vector<int> device_list(Text text) {
  if (text == "auto") return {};
  if (text == "all") return {Config::all_devices};
  std::vector<int> devices;
  for (std::size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(',', start), text.size());
    start = std::min(text.find_first_not_of(' ', start), end);
    devices.push_back(static_cast<int>(number(text.substr(start, end - start), 0, 1023)));
  }
  require(devices.size() <= 64);
  return devices;
}

std::string print_devices(const Config& config) {
  if (config.devices == std::vector{Config::all_devices}) return "all";
  return config.devices.empty() ? "auto" : fmt::format("{}", fmt::join(config.devices, ", "));
}

using Type = Setting::Type;

struct Key {
  Setting setting;
  /// Reads the value as a flag gives it. Throws `std::invalid_argument` if it is not allowed.
  void (*parse)(Config& config, Text text);
  /// The reverse.
  std::string (*print)(const Config& config);
};

constexpr std::array<Key, 9> table{{
    {{"backend", Type::word, "Where stages run", "auto, cuda or host"},
     [](Config& c, Text text) { c.backend = word<Backend>(backend_names, text); },
     [](const Config& c) { return std::string(name_of(c.backend)); }},
    {{"devices", Type::list, "The GPUs", "auto, all, or a list of up to 64 device numbers"},
     [](Config& c, Text text) { c.devices = device_list(text); },
     print_devices},
    {{"streams", Type::number, "Streams on each GPU", "auto, or a whole number from 1 to 32"},
     [](Config& c, Text text) { c.streams = automatic_count(text, 32); },
     [](const Config& c) { return print_count(c.streams); }},
    {{"chunk_size", Type::size, "Input plus output of one chunk",
      "auto, or a size above 0 such as 16 MiB, 1.5 GB or 16777216"},
     [](Config& c, Text text) { c.chunk_size = automatic_size(text); },
     [](const Config& c) { return print_size(c.chunk_size); }},
    {{"pinned_budget", Type::size, "The most pinned memory for staging",
      "a size of at least 8 KiB, such as 256 MiB"},
     [](Config& c, Text text) { c.pinned_budget = size(text, 2 * page_bytes); },
     [](const Config& c) { return exact_size(c.pinned_budget); }},
    {{"device_budget", Type::size, "The most memory on each GPU",
      "auto, or a size above 0 such as 4 GiB"},
     [](Config& c, Text text) { c.device_budget = automatic_size(text); },
     [](const Config& c) { return print_size(c.device_budget); }},
    {{"host_threads", Type::number, "Threads that copy or compute",
      "auto, or a whole number from 1 to 4096"},
     [](Config& c, Text text) { c.host_threads = automatic_count(text, 4096); },
     [](const Config& c) { return print_count(c.host_threads); }},
    {{"transfer", Type::word, "How memory reaches the GPU",
      "auto, staged, registered or zero-copy"},
     [](Config& c, Text text) { c.transfer = word<Transfer>(transfer_names, text); },
     [](const Config& c) { return std::string(name_of(c.transfer)); }},
    {{"profile", Type::flag, "Time the steps even of a short job", "true or false"},
     [](Config& c, Text text) { c.profile = word<bool>(flag_names, text); },
     [](const Config& c) { return std::string(word_for(flag_names, c.profile)); }},
}};

const Key& key_named(Text name) {
  const auto* key =
      std::ranges::find(table, name, [](const Key& each) { return each.setting.key; });
  if (key == table.end()) {
    throw Error(Error::Kind::invalid_config, fmt::format("there is no setting \"{}\"", name));
  }
  return *key;
}

}  // namespace

void validate(const Config& config) {
  Config scratch;
  for (const auto& [setting, parse, print] : table) {
    scratch.set(setting.key, print(config), fmt::format("Config::{}", setting.key));
  }
}

Text name_of(Backend backend) { return word_for(backend_names, backend); }
Text name_of(Transfer transfer) { return word_for(transfer_names, transfer); }

}  // namespace detail

std::span<const Setting> Config::settings() {
  static constexpr auto all = [] {
    std::array<Setting, detail::table.size()> list{};
    std::ranges::transform(detail::table, list.begin(), &detail::Key::setting);
    return list;
  }();
  return all;
}

void Config::set(std::string_view key, std::string_view text, std::string_view name) {
  const detail::Key& known = detail::key_named(key);
  try {
    known.parse(*this, detail::lower_case(std::string(text)));
  } catch (const std::invalid_argument&) {
    throw Error(Error::Kind::invalid_config,
                fmt::format("{} cannot be \"{}\"; allowed: {}", name.empty() ? key : name, text,
                            known.setting.allowed));
  }
}

std::string Config::get(std::string_view key) const { return detail::key_named(key).print(*this); }

}  // namespace planeflow
